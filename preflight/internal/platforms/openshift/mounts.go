package openshift

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var mounts = &check.Check{
	ID:      "machineconfig-mounts",
	Summary: "Every device that a pool's config mounts is created by that config",
	Cause: "Ignition makes arrays, partitions and filesystems only on a machine's first boot. If that part of a " +
		"MachineConfig is lost and its mount unit stays, existing nodes keep working, while each new one waits for a " +
		"device that never comes. Its kubelet doesn't start, so not even a CSR appears.",
	Evidence: "The mount units in each pool's merged config whose device is under /dev/md, /dev/disk/by-partlabel or " +
		"/dev/disk/by-label, against the arrays, partitions and filesystems of that config. Raw disks, network " +
		"shares and devices that a script or service may make are accepted. A mount with nofail, or one that is not " +
		"enabled, is a warning. The text of files and units is not kept.",
	Remedy: "Restore the storage section, or remove the mount unit. The operator can't apply storage changes to " +
		"running nodes, so put the repaired config in a new pool, or replace the nodes.",
	Needs: []*snapshot.View{views.MachineConfigs.View, views.MachineConfigPools.View},
	Skip:  unlessExpected("no MachineConfigs", views.MachineConfigs.View),
	Run:   findDanglingMounts,
}

// imageLabels are on the disk that RHCOS boots from, or are brought by the platform.
var imageLabels = []string{"boot", "root", "EFI-SYSTEM", "BIOS-BOOT", "config-2", "cidata"}

// mount is a unit after the merge, with the config that says what it mounts.
type mount struct {
	views.Mount
	source *views.MachineConfig
}

func findDanglingMounts(p *check.Pass) {
	if !p.Require(views.MachineConfigs.View, views.MachineConfigPools.View) {
		return // A config that was not read may create the device.
	}
	for _, pool := range views.MachineConfigPools.List(p.Snapshot) {
		configs, whole := configsOf(p.Snapshot, pool)
		merged, units := merge(configs)
		for _, name := range slices.Sorted(maps.Keys(units)) {
			m := units[name]
			folder, label := path.Split(m.Device)
			switch {
			case m.Device == "" || m.Enabled != nil && !*m.Enabled || slices.Contains(merged.Devices, m.Device):
			case folder != views.RAIDDevices && slices.Contains(imageLabels, label):
			case slices.Contains(merged.Scripted, folder) || slices.Contains(merged.Scripted, name):
			case !whole:
				p.Missing(views.MachineConfigs.View, "",
					"some MachineConfigs of the pool %s are missing, and may create %s", pool.Name, m.Device)
			default:
				reportMount(p, pool, m, merged.Remote)
			}
		}
	}
}

// configsOf returns what the pool's next config will be merged from. Without all of that, its last merge serves.
func configsOf(s *snapshot.Snapshot, pool *views.MachineConfigPool) (configs []*views.MachineConfig, whole bool) {
	selects := selector(pool.Spec.MachineConfigSelector)
	for _, config := range views.MachineConfigs.List(s) {
		if selects.Matches(labels.Set(config.Labels)) && !views.IsRendered(config) {
			configs = append(configs, config)
		}
	}
	whole = len(configs) > 0 && !slices.ContainsFunc(pool.Spec.Configuration.Source, func(source views.NameRef) bool {
		return views.MachineConfigs.Get(s, "", source.Name) == nil
	})
	if rendered := views.MachineConfigs.Get(s, "", pool.Spec.Configuration.Name); !whole && rendered != nil {
		return []*views.MachineConfig{rendered}, true
	}
	return configs, whole
}

// merge lets a later config change an earlier one's unit, field by field.
func merge(configs []*views.MachineConfig) (merged views.MachineConfig, units map[string]mount) {
	units = map[string]mount{}
	for _, config := range configs {
		merged.Devices = append(merged.Devices, config.Devices...)
		merged.Scripted = append(merged.Scripted, config.Scripted...)
		merged.Remote = merged.Remote || config.Remote
		for _, change := range config.Mounts {
			unit := units[change.Unit]
			enabled := cmp.Or(change.Enabled, unit.Enabled)
			if change.Defined {
				unit = mount{change, config}
			}
			unit.Enabled, unit.NoFail = enabled, unit.NoFail || change.NoFail
			units[change.Unit] = unit
		}
	}
	return merged, units
}

func reportMount(p *check.Pass, pool *views.MachineConfigPool, m mount, remote bool) {
	folder, label := path.Split(m.Device)
	wanted := map[string]string{
		views.RAIDDevices:       "storage.raid has no array named",
		views.PartitionDevices:  "storage.disks has no partition labelled",
		views.FilesystemDevices: "storage.filesystems has none labelled",
	}[folder]
	f := check.Finding{
		Severity: report.Warning,
		Reason:   "no-device",
		Object:   views.MachineConfigs.Ref(m.source),
		Subject:  pool.Name + "/" + m.Unit,
		Evidence: []string{
			fmt.Sprintf("MachineConfig %s has %s with What=%s", m.source.Name, m.Unit, m.Device),
			fmt.Sprintf("in the merged config of the pool %s, %s %q", pool.Name, cmp.Or(wanted, "nothing creates"), label),
		},
		Remedy: report.Remedy{
			Text: "Restore the storage section that creates the device (see crd-pruning), or remove the unit. " +
				"Running nodes can't take a storage change, so move to a new pool or replace them.",
			Commands: []string{words.Command("oc", "get", "machineconfig/"+m.source.Name, "-o", "yaml")},
		},
	}
	f.Causes = []check.Cause{{Check: "crd-pruning", Reason: "dropped-already", Object: f.Object}}
	consequence := "its new nodes may fail to join"
	switch {
	case m.NoFail:
		consequence = "its new nodes will run without that mount"
	case m.Enabled == nil:
		f.Evidence = append(f.Evidence, "the unit is not enabled, so it matters only if another needs it")
	case remote:
		f.Evidence = append(f.Evidence, "the config includes a remote one, which may create the device")
	case views.FromInsights(p.Snapshot):
		f.Evidence = append(f.Evidence, "Insights archives leave out files, and a script may create the device")
	default:
		f.Severity, consequence = report.Blocker, "its new nodes will never join"
	}
	f.Message = fmt.Sprintf("%s mounts %s, which nothing in the pool %s creates, so %s",
		m.Unit, m.Device, pool.Name, consequence)
	p.Report(f)
}
