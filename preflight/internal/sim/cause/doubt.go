package cause

// Doubt is something that the snapshot doesn't show, and on which a stall depends. The zero value is no doubt.
type Doubt struct {
	Kind DoubtKind
	// About names the claim, scheduler, node or pod in question.
	About string
}

// DoubtKind says what is not known.
type DoubtKind uint8

// The doubts of a single roll.
const (
	NoDoubt              DoubtKind = iota
	Stated                         // A rule outside the simulator has put it in words, which are in About.
	BudgetPodsUnread               // The budget counts pods that are not in the snapshot.
	StatusMayCatchUp               // The budget's stored status is behind its pods.
	UnknownController              // The pod's controller has no model, and may act on a cordon.
	NodeMayReturn                  // The unreachable node may come back, or be removed.
	PodMayGo                       // The terminating pod may still go by itself.
	FinalizerMayClear              // The controller behind a finalizer may be working.
	DrainMayFinishFirst            // A pod may come back to the node only after the drain has last looked.
	JobMayEnd                      // A Job's pod is part of the stall.
	ControllerMayRecover           // The controller reports that it can't create pods.
	ControllerIsLate               // The controller has not created a pod, and doesn't say why.
	VolumeUnread                   // A claim or its volume is not in the snapshot.
	ClaimUnbound                   // A claim has no volume yet.
	ResourceClaims                 // The pod needs devices whose whereabouts were not read.
	SchedulingGates                // The pod is held back from the scheduler.
	OtherScheduler                 // Another scheduler places the pod.
	PendingUnexplained             // The pod has long been Pending, though a node seems to fit.
	AutoscalerMayAdd               // An autoscaler may add a node.
	NewPodMayStart                 // The old pod is unready, and its replacement may fare better.
	WebhookMayMend                 // A mutating webhook may change the pod so that it is admitted.
	SidecarsMayDiffer              // Only containers that a webhook injected are refused, and it may inject others now.
	TemplateUnread                 // The controller's next pod may differ from the running one.
	TargetAssumed                  // Only the target refuses the pod, and the target is a guess.
	TargetMayAdmit                 // Only today's API server refuses the pod.
	SelectorMayApply               // The namespace's node selector may be enforced.
	VolumeMayAttach                // The volume may have to be attached to one node at a time.
	NewestMayBeAlone               // The newest pod can't start, and the next may fare better.
	TolerationMayEnd               // A NoExecute taint will delete the pod, but not soon.
	HPAMayScaleDown                // An HPA may take the workload down to its minimum.
	NodeMayJoin                    // A new node may finish starting in time.
	PodMayBeStarting               // The pod has been unready for a short time only.
)

// The doubts that show only when several rolls are compared.
const (
	Placements     DoubtKind = iota + 100 // Other placements, or another order of evictions, avoid the stall.
	NodeOrder                             // Another order of the nodes avoids it.
	OtherPodsStart                        // It comes only if unrelated pods fail to start.
	DrainUnderWay                         // It holds a node that is cordoned now, but not that node's turn in the roll.
	NotExamined                           // It was seen, but not replayed.
)

// Exists tells whether there is a doubt.
func (d Doubt) Exists() bool { return d.Kind != NoDoubt }

// InWords wraps a doubt that another package has phrased. Empty text is no doubt.
func InWords(text string) Doubt {
	if text == "" {
		return Doubt{}
	}
	return Doubt{Kind: Stated, About: text}
}
