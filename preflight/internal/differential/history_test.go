package differential

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/fixtures/random"
)

// establish brings a sample up to the moment of the prediction.
func (b bed) establish(ctx context.Context, sample *random.Sample) error {
	var err error
	if b.upgrader == nil {
		err = b.bringUp(ctx, objectsOf(sample.Cluster))
	} else {
		err = b.upgrader.bringUp(ctx, sample.Cluster)
	}
	if err != nil || len(sample.History) == 0 {
		return err
	}
	// A history stands for days, and no timestamp can be set. Its pods must at least not look like one batch with
	// those that were loaded.
	time.Sleep(3 * time.Second)
	return b.play(ctx, sample.History)
}

func (b bed) play(ctx context.Context, steps []random.Step) error {
	for _, step := range steps {
		kind := step.Object.GetObjectKind().GroupVersionKind()
		namespace := step.Object.GetNamespace()
		name := step.Object.GetName()
		var err error
		switch step.Verb {
		case random.Create:
			err = b.Load(ctx, step.Object)
		case random.Patch:
			err = b.patch(ctx, kind, namespace, name, step.Patch)
		case random.PatchStatus:
			err = b.patch(ctx, kind, namespace, name, step.Patch, "status")
		case random.Delete:
			err = b.clientFor(kind, namespace).Delete(ctx, name, metav1.DeleteOptions{})
		}
		if err == nil && kind.Kind == "ValidatingAdmissionPolicyBinding" {
			err = b.awaitPolicies(ctx)
		}
		if err != nil {
			return fmt.Errorf("the history of %s %s: %w", kind.Kind, name, err)
		}
		if err := b.Settle(ctx); err != nil {
			return err
		}
	}
	return nil
}

// awaitPolicies returns once the admission policies are in force. No status shows that, so it adds one more policy,
// and waits until that refuses a ConfigMap.
func (b bed) awaitPolicies(ctx context.Context) error {
	name := "canary-" + strings.ToLower(rand.Text())
	canary := fixtures.New("")
	canary.AddYAML(`
		apiVersion: admissionregistration.k8s.io/v1
		kind: ValidatingAdmissionPolicy
		metadata: {name: %s}
		spec:
		  matchConstraints:
		    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
		  validations: [{expression: "object.metadata.name != '%[1]s'"}]`, name)
	canary.AddYAML(`
		apiVersion: admissionregistration.k8s.io/v1
		kind: ValidatingAdmissionPolicyBinding
		metadata: {name: %s}
		spec: {policyName: %[1]s, validationActions: [Deny]}`, name)
	if err := b.Load(ctx, objectsOf(canary)...); err != nil {
		return err
	}
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
	dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	err := until(ctx, "the admission policies", 300*time.Millisecond, func(ctx context.Context) (bool, error) {
		_, err := b.Client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(ctx, probe, dryRun)
		return err != nil && strings.Contains(err.Error(), "ValidatingAdmissionPolicy"), nil
	})
	policies := b.Client.AdmissionregistrationV1()
	return errors.Join(err,
		policies.ValidatingAdmissionPolicyBindings().Delete(ctx, name, metav1.DeleteOptions{}),
		policies.ValidatingAdmissionPolicies().Delete(ctx, name, metav1.DeleteOptions{}))
}

// awaitAutoscalers lets each HPA bring its Deployment back within its bounds. It needs no metrics for that.
func (b bed) awaitAutoscalers(ctx context.Context) error {
	autoscalers, err := b.Client.AutoscalingV2().HorizontalPodAutoscalers("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, hpa := range autoscalers.Items {
		err := until(ctx, "the HPA "+hpa.Name, time.Second, func(ctx context.Context) (bool, error) {
			scale, err := b.Client.AppsV1().Deployments(hpa.Namespace).GetScale(ctx, hpa.Spec.ScaleTargetRef.Name, metav1.GetOptions{})
			return err == nil && *hpa.Spec.MinReplicas <= scale.Spec.Replicas && scale.Spec.Replicas <= hpa.Spec.MaxReplicas, err
		})
		if err != nil {
			return err
		}
	}
	return b.Settle(ctx)
}
