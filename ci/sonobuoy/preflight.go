package sonobuoy

import (
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// PreflightName is the preflight plugin's name.
const PreflightName = "shakedown-preflight"

// PreflightOptions fill in the preflight plugin's definition.
type PreflightOptions struct {
	Image, PullPolicy string
	// Flags are those of `preflight check`.
	Flags []string
	// Config is the content of a --config file, if any.
	Config string
}

// WritePreflight writes the preflight plugin's definition.
func WritePreflight(w io.Writer, o PreflightOptions) error {
	d, err := newDefinition(PreflightName,
		"Rehearses the cluster's next upgrade, and names what will stall. It only reads.", o.Image, o.PullPolicy)
	if err != nil {
		return err
	}
	d.Container.Command = []string{"/preflight", "sonobuoy"}
	for _, flag := range o.Flags {
		d.Container.Args = append(d.Container.Args, strings.ReplaceAll(flag, "$", "$$")) // The kubelet would expand $(NAME).
	}
	if o.Config != "" {
		d.Files = map[string]string{"preflight.yaml": o.Config}
		d.Container.Args = append(d.Container.Args, "--config="+configDir+"/preflight.yaml")
	}
	// Sonobuoy's default lacks the first, so its pod would have no place on a cluster whose workers are all cordoned.
	for _, key := range []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master", "CriticalAddonsOnly"} {
		d.Pod.Tolerations = append(d.Pod.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	return d.write(w)
}
