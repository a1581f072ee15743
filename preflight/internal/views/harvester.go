package views

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// HarvesterSettings keeps only the settings that checks read; others hold credentials.
var HarvesterSettings = snapshot.Define(snapshot.View{
	Group: "harvesterhci.io", Version: "v1beta1", Kind: "Setting", Resource: "settings", Custom: true,
}, func(setting *Setting, _ snapshot.Trim) bool {
	return slices.Contains([]string{"server-version", "upgrade-config"}, setting.Name)
})

// Setting is a Harvester or Longhorn setting.
type Setting struct {
	metav1.ObjectMeta `json:"metadata"`
	Value             string `json:"value,omitempty"`
	Default           string `json:"default,omitempty"`
}

// Effective returns the value in force, or "" for a nil setting.
func (s *Setting) Effective() string {
	if s == nil {
		return ""
	}
	return cmp.Or(s.Value, s.Default)
}

// Views of what Harvester looks at before it accepts an upgrade. The Helm values of charts and add-ons are never kept.
var (
	HarvesterUpgrades = snapshot.Define[HarvesterUpgrade](harvesterView("Upgrade", "upgrades", "harvester-system"), nil)
	HarvesterAddons   = snapshot.Define[HarvesterAddon](harvesterView("Addon", "addons", ""), nil)
	HarvesterBackups  = snapshot.Define[HarvesterBackup](harvesterView("VirtualMachineBackup",
		"virtualmachinebackups", ""), nil)

	HarvesterSchedules = snapshot.Define[HarvesterSchedule](harvesterView("ScheduleVMBackup",
		"schedulevmbackups", ""), nil)

	ManagedCharts = snapshot.Define[ManagedChart](snapshot.View{
		Group: "management.cattle.io", Version: "v3", Kind: "ManagedChart", Resource: "managedcharts",
		Namespaced: true, Namespace: "fleet-local", Custom: true,
		Revisions: []snapshot.Revision{ChartDrainPolicy},
	}, trimChart)

	// UpgradePlans holds the Plans of the system-upgrade-controller, which rolls RKE2 and k3s.
	UpgradePlans = snapshot.Define[UpgradePlan](snapshot.View{
		Group: "upgrade.cattle.io", Version: "v1", Kind: "Plan", Resource: "plans", Namespaced: true, Custom: true,
		Revisions: []snapshot.Revision{RollSettings},
	}, nil)
)

func harvesterView(kind, resource, namespace string) snapshot.View {
	return snapshot.View{
		Group:      "harvesterhci.io",
		Version:    "v1beta1",
		Kind:       kind,
		Resource:   resource,
		Namespaced: true,
		Namespace:  namespace,
		Custom:     true,
	}
}

// HarvesterUpgrade is one attempt at an upgrade. Its state is in its labels.
type HarvesterUpgrade struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Version string `json:"version,omitempty"`
	} `json:"spec"`
	Status struct {
		Conditions Conditions `json:"conditions,omitempty"`
		Nodes      map[string]struct {
			State string `json:"state,omitempty"`
		} `json:"nodeStatuses,omitempty"`
	} `json:"status"`
}

// State is empty until the upgrade has begun.
func (u *HarvesterUpgrade) State() string { return u.Labels["harvesterhci.io/upgradeState"] }

// Active tells whether the upgrade has not ended.
func (u *HarvesterUpgrade) Active() bool { return u.State() != "Succeeded" && u.State() != "Failed" }

// HarvesterAddon is an optional chart, such as monitoring.
type HarvesterAddon struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Enabled bool `json:"enabled,omitempty"`
	} `json:"spec"`
	Status struct {
		Status string `json:"status,omitempty"`
	} `json:"status"`
}

// HarvesterBackup is a VM's backup or snapshot. The real object holds copies of the VM's Secrets.
type HarvesterBackup struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Source struct {
			Name string `json:"name,omitempty"`
		} `json:"source"`
	} `json:"spec"`
	Status struct {
		ReadyToUse bool      `json:"readyToUse,omitempty"`
		Error      *struct{} `json:"error,omitempty"`
	} `json:"status"`
}

// HarvesterSchedule makes backups at set times.
type HarvesterSchedule struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Suspended bool `json:"suspended,omitempty"`
	} `json:"status"`
}

// ChartDrainPolicy is the revision of ManagedCharts that keeps one of their values.
const ChartDrainPolicy snapshot.Revision = "the drain policy that a chart sets for Longhorn"

// ManagedChart is a Helm chart that Fleet keeps installed.
type ManagedChart struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Values struct {
			Longhorn struct {
				DefaultSettings struct {
					NodeDrainPolicy string `json:"nodeDrainPolicy,omitempty"`
				} `json:"defaultSettings"`
			} `json:"longhorn"`
		} `json:"values"`
	} `json:"spec"`
	Status struct {
		Conditions Conditions `json:"conditions,omitempty"`
	} `json:"status"`
}

// trimChart cuts each message before the patch that Fleet appends for a modified object, which quotes its values.
func trimChart(chart *ManagedChart, _ snapshot.Trim) bool {
	for i := range chart.Status.Conditions {
		condition := &chart.Status.Conditions[i]
		condition.Message, _, _ = strings.Cut(condition.Message, "{")
	}
	return true
}

// UpgradePlan runs a Job on each node in turn.
type UpgradePlan struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		NodeSelector          *metav1.LabelSelector `json:"nodeSelector,omitempty"`
		Tolerations           []corev1.Toleration   `json:"tolerations,omitempty"`
		Concurrency           int                   `json:"concurrency,omitempty"`
		JobActiveDeadlineSecs *int64                `json:"jobActiveDeadlineSecs,omitempty"`
		Cordon                bool                  `json:"cordon,omitempty"`
		Drain                 *PlanDrain            `json:"drain,omitempty"`
		Window                struct {
			StartTime string   `json:"startTime,omitempty"`
			EndTime   string   `json:"endTime,omitempty"`
			Days      []string `json:"days,omitempty"`
			TimeZone  string   `json:"timeZone,omitempty"`
		} `json:"window,omitzero"`
		Upgrade struct {
			Image string `json:"image,omitempty"`
		} `json:"upgrade,omitzero"`
	} `json:"spec"`
	Status struct {
		Applying []string `json:"applying,omitempty"`
		Version  string   `json:"latestVersion,omitempty"`
	} `json:"status"`
}

// PlanDrain holds the flags that a Plan gives to kubectl drain.
type PlanDrain struct {
	Force                    bool                  `json:"force,omitempty"`
	DisableEviction          bool                  `json:"disableEviction,omitempty"`
	IgnoreDaemonSets         *bool                 `json:"ignoreDaemonSets,omitempty"`
	DeleteEmptyDirData       *bool                 `json:"deleteEmptydirData,omitempty"`
	DeleteLocalData          *bool                 `json:"deleteLocalData,omitempty"`
	GracePeriod              int32                 `json:"gracePeriod,omitempty"`
	SkipWaitForDeleteTimeout int                   `json:"skipWaitForDeleteTimeout,omitempty"`
	Timeout                  PlanTimeout           `json:"timeout,omitzero"`
	PodSelector              *metav1.LabelSelector `json:"podSelector,omitempty"`
}

// PlanTimeout is given as a duration, or as a number of nanoseconds. Anything else is zero.
type PlanTimeout struct{ metav1.Duration }

// UnmarshalJSON implements json.Unmarshaler.
func (t *PlanTimeout) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &t.Duration.Duration) != nil && t.Duration.UnmarshalJSON(data) != nil {
		*t = PlanTimeout{}
	}
	return nil
}
