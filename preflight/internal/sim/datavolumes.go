package sim

import "regexp"

// Only its name tells what a volume is for.
var (
	dataName    = regexp.MustCompile(`data|db|storage|store|wal|journal|volume`)
	scratchName = regexp.MustCompile(`tmp|temp(\b|dir|orary|late)|cache|scratch|logs?\b|\brun\b|sock|conf|home|shm|` +
		`cert|tls|plugin|\bbin\b|token|secret|istio|linkerd|script|work|share|empty|init|tool`)
)

// HoldsData guesses from its name whether a volume holds data that matters. Likely is set where the pod has state,
// and no other place for it.
func HoldsData(volumeName string, likely bool) bool {
	return (likely || dataName.MatchString(volumeName)) && !scratchName.MatchString(volumeName)
}
