package sim

import policyv1 "k8s.io/api/policy/v1"

// StatusOf returns the status that the controller would give one of the snapshot's budgets.
func (w *World) StatusOf(object *policyv1.PodDisruptionBudget) policyv1.PodDisruptionBudgetStatus {
	b := w.budgetOf(object)
	expected, desired, computable := b.numbers()
	status := policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: object.Generation,
		ExpectedPods:       expected,
		DesiredHealthy:     desired,
		CurrentHealthy:     b.healthy,
		DisruptionsAllowed: b.allowed(),
	}
	if !computable {
		status.Conditions = object.Status.Conditions
	}
	return status
}
