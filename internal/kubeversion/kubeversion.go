// Package kubeversion checks how a test cluster's version of Kubernetes is written.
package kubeversion

import (
	"fmt"
	"regexp"
)

var pattern = regexp.MustCompile(`^v?1\.\d{1,3}\.\d{1,3}$`)

// Check accepts the version of a release, with or without its leading v.
func Check(version string) error {
	if !pattern.MatchString(version) {
		return fmt.Errorf("%q is not a Kubernetes version: want three numbers, such as 1.34.3", version)
	}
	return nil
}
