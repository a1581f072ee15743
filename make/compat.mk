# The last release. internal/compat holds its flags, check ids and JSON fields; this holds its Go API.
RELEASED := e777e90

.PHONY: apidiff
apidiff:
	@sh .ci/apidiff "$$($(TOOLPATH) apidiff)" $(RELEASED)
