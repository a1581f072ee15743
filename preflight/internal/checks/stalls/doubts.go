package stalls

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// doubts each complete "it depends on …". The doubt's subject takes the place of ABOUT.
var doubts = map[cause.DoubtKind]string{
	cause.Stated:               "ABOUT",
	cause.BudgetPodsUnread:     "pods of this budget that were not read",
	cause.StatusMayCatchUp:     "whether the disruption controller catches up",
	cause.UnknownController:    "what the controller of ABOUT does about a cordon",
	cause.NodeMayReturn:        "whether the node comes back or is removed",
	cause.PodMayGo:             "whether the pod still goes by itself",
	cause.FinalizerMayClear:    "whether the controller behind the finalizer is working",
	cause.DrainMayFinishFirst:  "where the scheduler puts the pod, and how often the drain looks again",
	cause.JobMayEnd:            "a Job ending",
	cause.ControllerMayRecover: "whether its controller can create pods again",
	cause.ControllerIsLate:     "why its controller has not created it yet",
	cause.VolumeUnread:         "where the volume of claim ABOUT is, which was not read",
	cause.ClaimUnbound:         "whether claim ABOUT gets a volume",
	cause.ResourceClaims:       "where the devices that it needs are free",
	cause.SchedulingGates:      "whether its scheduling gates are lifted",
	cause.OtherScheduler:       "what the scheduler ABOUT does",
	cause.PendingUnexplained:   "why the scheduler has found no node for it, though one seems to fit",
	cause.AutoscalerMayAdd:     "whether ABOUT adds a node",
	cause.NewPodMayStart:       "whether a new pod turns Ready where the old one is not",
	cause.WebhookMayMend:       "whether ABOUT mends the pod first",
	cause.SidecarsMayDiffer:    "whether a new pod gets the same injected containers as the running one",
	cause.TemplateUnread:       "whether its controller, whose template was not read, makes the same pod again",
	cause.TargetAssumed:        "the target version, which was assumed",
	cause.TargetMayAdmit:       "whether the control plane is upgraded first, since the target admits the pod",
	cause.SelectorMayApply:     "whether the API server enforces the node selector of namespace ABOUT (PodNodeSelector)",
	cause.VolumeMayAttach:      "whether volume ABOUT has to be attached to its node",
	cause.NewestMayBeAlone:     "whether every new pod fails as ABOUT does",
	cause.TolerationMayEnd:     "whether the drain waits until the NoExecute toleration of ABOUT runs out",
	cause.HPAMayScaleDown:      "whether the load lets ABOUT scale down before the drain",
	cause.NodeMayJoin:          "whether ABOUT has finished joining by then",
	cause.PodMayBeStarting:     "whether ABOUT is only starting",

	cause.Placements:     "where the scheduler puts pods, and on the order of evictions",
	cause.NodeOrder:      "the order in which ABOUT takes the nodes",
	cause.OtherPodsStart: "other pods that may or may not start",
	cause.DrainUnderWay:  "whether ABOUT, which is cordoned, is drained before the nodes ahead of it",
	cause.NotExamined:    "placements that were not replayed, as the cluster has too many stalls",
}

func describeDoubt(doubt cause.Doubt) string {
	return strings.Replace(doubts[doubt.Kind], "ABOUT", doubt.About, 1)
}

func describeDoubts(hop *upgrade.Hop, all []cause.Doubt) string {
	var parts []string
	for _, doubt := range all {
		if doubt.Kind == cause.NodeOrder {
			doubt.About = cmp.Or(doubt.About, hop.Title)
		}
		parts = append(parts, describeDoubt(doubt))
	}
	return strings.Join(parts, "; and on ")
}

// whyUnlikely names the rare event that an unlikely stall takes.
func whyUnlikely(s *rehearsal.Stall) string {
	if slices.Contains(s.Doubts, cause.Doubt{Kind: cause.NewPodMayStart}) {
		return "most pods of that template are Ready, and the new one takes over no volume"
	}
	return "it takes two evictions under one budget at the same moment, which the API server usually keeps apart"
}
