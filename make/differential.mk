COUNT ?= 40
PLANES ?= 4
FAMILY ?= small
STRATEGY ?= in-place
MAX_UNAVAILABLE ?= 1
FIXES ?= 9
RESULTS ?= artifacts/differential/$(FAMILY)-$(STRATEGY)-$(MAX_UNAVAILABLE)

DIFFERENTIAL = cd preflight/internal/differential && go test -vet=off -timeout 0 \
	-results '$(abspath $(RESULTS))' -only '$(ONLY)' -planes $(PLANES) -fixes $(FIXES)

.PHONY: differential rejudge refix replan
# Predicts COUNT random clusters from SEED on, and really rolls them.
differential:
	$(DIFFERENTIAL) -run MatchRealRolls -family $(FAMILY) -seed $(or $(SEED),0) -seeds $(COUNT) \
		-strategy $(STRATEGY) -max-unavailable $(MAX_UNAVAILABLE)

# Judges today's rehearsal against the rolls that are in RESULTS.
rejudge:
	$(DIFFERENTIAL) -run MatchSavedRolls

# Really tries the fixes that are offered today for the stalls in RESULTS.
refix:
	$(DIFFERENTIAL) -run FixesOfSavedRolls

# Rolls COUNT of the clusters in RESULTS again, with as many nodes at once as their plans call safe.
replan:
	$(DIFFERENTIAL) -run PlansOfSavedRolls -seeds $(COUNT)
