package stalls

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Refusal is a refusal of a new pod, in words.
type Refusal struct {
	Reason string
	// Fault completes "… can't come back:". Details say more.
	Fault   string
	Details []string
	Remedy  report.Remedy
	// Doubt completes "it depends on …", and is empty for a refusal that is certain.
	Doubt string
}

// DescribeRefusal says why a workload's new pod doesn't get in, and how to mend the cause.
func DescribeRefusal(r *admission.Refusal) Refusal {
	told := describeKind(r)
	if doubt := sim.DoubtOf(r); doubt.Exists() {
		told.Doubt = describeDoubt(doubt)
	}
	return told
}

// RevertWarning returns a sentence, with a space before it, if something would undo a change to the workload.
func RevertWarning(s *snapshot.Snapshot, workload report.Object) string {
	manager := managerOf(s, workload)
	if manager == "" {
		return ""
	}
	return " The template belongs to " + manager + ", so change it there."
}

func describeKind(r *admission.Refusal) Refusal {
	switch r.Kind {
	case admission.Missing:
		return describeMissing(r.Object)
	case admission.PodSecurity:
		return describePodSecurity(r)
	case admission.OutOfRange:
		return Refusal{
			Reason:  "limit-range",
			Fault:   r.Object.String() + " refuses it",
			Details: []string{describeBound(r.Bound)},
			Remedy:  report.Remedy{Text: "Bring the template's requests and limits within the LimitRange, or widen that."},
		}
	case admission.SelectorConflict:
		return Refusal{
			Reason: "node-selector",
			Fault:  fmt.Sprintf("its node selector contradicts that of %s for %s", r.Object, r.Detail),
			Remedy: report.Remedy{Text: "Take " + r.Detail + " out of one of the two selectors, or make them agree."},
		}
	case admission.Policy, admission.DeletionPolicy:
		return Refusal{
			Reason:  "admission-policy",
			Fault:   r.Object.String() + " denies it",
			Details: []string{fmt.Sprintf("through the binding %s, it says: %s", r.Binding, words.Clip(r.Detail))},
			Remedy: report.Remedy{Text: "Change the template to meet the policy, or exempt the workload in the binding " +
				r.Binding + "."},
		}
	case admission.Unquantified:
		return Refusal{
			Reason: "quota",
			Fault:  fmt.Sprintf("%s demands that every container sets %s", r.Object, r.Detail),
			Remedy: report.Remedy{Text: "Set it in the template, or give the namespace a LimitRange with a default for it."},
		}
	case admission.ClaimDeleted:
		return Refusal{
			Reason:  "claim-deleted",
			Fault:   "its " + r.Object.String() + " is being deleted",
			Details: []string{"no new pod is scheduled with such a claim, and the claim goes with the last pod that uses it"},
			Remedy: report.Remedy{Text: "A deletion can't be taken back. Set the volume's reclaim policy to Retain first, " +
				"then give the workload a new claim."},
		}
	case admission.ClaimLost:
		return Refusal{
			Reason:  "claim-lost",
			Fault:   fmt.Sprintf("its %s has lost its volume %s", r.Object, r.Detail),
			Details: []string{"the running pod keeps what it has mounted, and no new pod is scheduled with such a claim"},
			Remedy: report.Remedy{Text: "Copy the data out of the running pod first. " +
				"Then create the PersistentVolume again, or give the workload a new claim."},
		}
	case admission.FixedPriority:
		return describeFixedPriority(r)
	case admission.NoStorageClass:
		return describeNoClass(r)
	}
	return Refusal{
		Reason:  "refused-already",
		Fault:   r.Object.String() + " reports that it can't create pods",
		Details: []string{"it says: " + words.Clip(r.Detail)},
		Remedy:  report.Remedy{Text: "Mend what the controller reports, and wait until it has all its pods."},
	}
}

func describeMissing(missing report.Object) Refusal {
	told := Refusal{
		Reason: "missing-" + strings.ToLower(missing.Kind),
		Fault:  "its " + missing.String() + " doesn't exist",
		Remedy: report.Remedy{Text: "Create the " + missing.Kind + " again, or name another in the template."},
	}
	if missing.Kind == "ServiceAccount" {
		told.Remedy.Text = "Create the ServiceAccount again, with any annotations and roles that it had, " +
			"or name another in the template."
		told.Remedy.Commands = []string{
			words.Command("kubectl", "-n", missing.Namespace, "create", "serviceaccount", "--", missing.Name),
		}
	}
	return told
}

func describeFixedPriority(r *admission.Refusal) Refusal {
	source := r.Object.String()
	if r.Object.Name == "" {
		source = "the lack of a PriorityClass"
	}
	return Refusal{
		Reason: "fixed-priority",
		Fault:  fmt.Sprintf("its template sets priority %s, and %s gives another", r.Detail, source),
		Remedy: report.Remedy{Text: "Take priority out of the template, and name a PriorityClass there instead."},
	}
}

func describePodSecurity(r *admission.Refusal) Refusal {
	namespace := r.Object.Name
	told := Refusal{
		Reason:  "pod-security",
		Fault:   fmt.Sprintf("it violates Pod Security %s in namespace %s", r.Level, namespace),
		Details: []string{words.Clip(r.Detail)},
		Remedy: report.Remedy{Text: "Change the template to meet the standard, or lower the namespace's level. " +
			"If the API server exempts these pods, which the API doesn't show, waive this finding."},
	}
	if r.Since != 0 {
		told.Fault += fmt.Sprintf(" once the control plane is at 1.%d", r.Since)
	}
	if r.Until != 0 {
		told.Remedy.Text = fmt.Sprintf("Change the template to meet the new standard. Until then, pin the namespace "+
			"to that of 1.%d, which admits the pod.", r.Until)
		told.Remedy.Commands = []string{words.Command("kubectl", "label", "--overwrite", "namespace/"+namespace,
			fmt.Sprintf("pod-security.kubernetes.io/enforce-version=v1.%d", r.Until))}
	}
	return told
}

func describeNoClass(r *admission.Refusal) Refusal {
	told := Refusal{
		Reason:  "missing-storageclass",
		Fault:   fmt.Sprintf("the %s of its volume %s doesn't exist", r.Object, r.Detail),
		Details: []string{"each new pod gets a new claim, and nothing would provision it"},
		Remedy:  report.Remedy{Text: "Create the StorageClass again, or name another in the template."},
	}
	if r.Object.Name == "" {
		told.Fault = "its volume " + r.Detail + " has no StorageClass"
		told.Remedy.Text = "Make a StorageClass the default, or name one in the template."
	}
	return told
}

func describeBound(b *admission.Bound) string {
	subject := "the pod"
	switch b.Type {
	case corev1.LimitTypeContainer:
		subject = "container " + b.Name
	case corev1.LimitTypePersistentVolumeClaim:
		return fmt.Sprintf("its %s for storage is %s, and volume %s asks for %s", b.Rule, &b.Allowed, b.Name, b.Request)
	}
	amount := func(kind string, q *resource.Quantity) string {
		if q == nil {
			return "no " + kind
		}
		return "the " + kind + " " + q.String()
	}
	return fmt.Sprintf("its %s for %s is %s, and %s has %s and %s",
		b.Rule, b.Resource, &b.Allowed, subject, amount("request", b.Request), amount("limit", b.Limit))
}

func (p *phrasing) evictionDenied(c sim.EvictionDenied) {
	told := DescribeRefusal(c.Refusal)
	if c.Refusal.Kind == admission.DeletionPolicy {
		p.fault = fmt.Sprintf("%s keeps the kubelet from removing the pods of %s", c.Refusal.Object, p.Pod.Workload)
		p.say(0, "%s would stay Terminating after its eviction", title(p.Pod))
	} else {
		p.fault = fmt.Sprintf("%s denies the eviction of the pods of %s", c.Refusal.Object, p.Pod.Workload)
		p.failsAtOnce = true
		p.say(0, "%s can't be evicted", title(p.Pod))
	}
	p.sayAll(1, told.Details)
	p.remedy.Text = "Exempt these pods in the binding " + c.Refusal.Binding + ", or let it only warn during the upgrade."
}
