// Package sonobuoy prints the definitions of the Sonobuoy plugins.
package sonobuoy

import (
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/internal/buildinfo"
)

// DefaultImage is the name of the image that `make dist` builds.
func DefaultImage() string {
	return "shakedown:" + strings.ReplaceAll(buildinfo.Version(), "+", "_")
}

type definition struct {
	Config struct {
		Driver       string   `json:"driver"`
		Name         string   `json:"plugin-name"`
		Description  string   `json:"description"`
		ResultFormat string   `json:"result-format"`
		ResultFiles  []string `json:"result-files"`
		Order        int      `json:"order"`
	} `json:"sonobuoy-config"`
	Pod       corev1.PodSpec   `json:"podSpec"`
	Container corev1.Container `json:"spec"`
	// Files are mounted in configDir.
	Files map[string]string `json:"config-map,omitempty"`
}

const configDir = "/tmp/sonobuoy/config"

func newDefinition(name, description, image, pullPolicy string) (*definition, error) {
	if !slices.Contains([]corev1.PullPolicy{corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever}, corev1.PullPolicy(pullPolicy)) {
		return nil, fmt.Errorf("unknown pull policy %q; the policies are Always, IfNotPresent and Never", pullPolicy)
	}
	if image == "" || strings.ContainsAny(image, " \t\r\n") {
		return nil, fmt.Errorf("%q is not the name of an image", image)
	}
	d := &definition{
		Container: corev1.Container{Name: "plugin", Image: image, ImagePullPolicy: corev1.PullPolicy(pullPolicy)},
	}
	d.Config.Driver, d.Config.Name, d.Config.Description = "Job", name, description
	d.Config.ResultFormat, d.Config.ResultFiles = "junit", []string{"junit.xml"}
	// A podSpec replaces Sonobuoy's default whole, so the account and the restart policy are stated again.
	d.Pod = corev1.PodSpec{
		Containers:         []corev1.Container{},
		ServiceAccountName: "sonobuoy-serviceaccount",
		RestartPolicy:      corev1.RestartPolicyNever,
		NodeSelector:       map[string]string{corev1.LabelOSStable: "linux"},
	}
	return d, nil
}

func (d *definition) write(w io.Writer) error {
	encoded, err := yaml.Marshal(d)
	if err == nil {
		_, err = w.Write(encoded)
	}
	return err
}
