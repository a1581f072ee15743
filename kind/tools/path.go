package tools

import (
	"context"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+`)

func (p program) onPath(ctx context.Context) (string, bool) {
	if p.versionArgs == nil {
		return "", false
	}
	for _, name := range append([]string{p.name}, p.aliases...) {
		path, err := exec.LookPath(name)
		if err == nil && p.hasVersion(ctx, path) {
			return path, true
		}
	}
	return "", false
}

// hasVersion asks an executable whether it is the wanted version.
func (p program) hasVersion(ctx context.Context, path string) bool {
	// The first start of a large program on a busy machine is slow.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	output, err := exec.CommandContext(ctx, path, p.versionArgs...).CombinedOutput()
	return err == nil && p.accepts(versionNumber.FindString(string(output)))
}

func (p program) accepts(version string) bool {
	return version == p.version || p.orNewer && slices.Compare(numbers(version), numbers(p.version)) > 0
}

func numbers(version string) []int {
	var parts []int
	for part := range strings.SplitSeq(version, ".") {
		number, _ := strconv.Atoi(part) // Only the empty version has no number, and it sorts first.
		parts = append(parts, number)
	}
	return parts
}
