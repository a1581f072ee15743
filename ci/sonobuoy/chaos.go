package sonobuoy

import (
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The chaos plugin's name, and the variables that its definition hands to `chaos sonobuoy`.
const (
	ChaosName = "shakedown-chaos"
	// ChaosConsent is the value of ChaosConfirmVariable without which the plugin does nothing.
	ChaosConsent           = "disturb-this-cluster"
	ChaosConfirmVariable   = "SHAKEDOWN_CONFIRM"
	ChaosScenariosVariable = "SHAKEDOWN_SCENARIOS"
	ChaosSeedVariable      = "SHAKEDOWN_SEED"
	ChaosImageVariable     = "SHAKEDOWN_WORKLOAD_IMAGE"
	ChaosNamespaceVariable = "POD_NAMESPACE"
)

// ChaosOptions fill in the chaos plugin's definition.
type ChaosOptions struct {
	Image, PullPolicy, WorkloadImage string
	// Scenarios are those to run; none means all that are safe on an existing cluster.
	Scenarios []string
	Confirm   bool
}

// WriteChaos writes the chaos plugin's definition.
func WriteChaos(w io.Writer, o ChaosOptions) error {
	d, err := newDefinition(ChaosName, "Cordons and drains nodes under workloads of its own, and proves the recovery.",
		o.Image, o.PullPolicy)
	if err != nil {
		return err
	}
	d.Config.Order = 1                                    // After the plugins of the default order, which would otherwise judge our faults.
	d.Pod.TerminationGracePeriodSeconds = new(int64(300)) // Time to heal.
	var consent string
	if o.Confirm {
		consent = ChaosConsent
	}
	fromPod := func(path string) *corev1.EnvVarSource {
		return &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}
	}
	d.Container.Command = []string{"/chaos", "sonobuoy"}
	d.Container.Env = []corev1.EnvVar{
		{Name: ChaosConfirmVariable, Value: consent},
		{Name: ChaosScenariosVariable, Value: strings.Join(o.Scenarios, " ")},
		{Name: ChaosSeedVariable},
		{Name: ChaosImageVariable, Value: o.WorkloadImage},
		{Name: ChaosNamespaceVariable, ValueFrom: fromPod("metadata.namespace")},
		{Name: "NODE_NAME", ValueFrom: fromPod("spec.nodeName")},
	}
	return d.write(w)
}
