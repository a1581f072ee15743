package openshift_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms/openshift"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func mounting(unit string, others ...string) *cluster {
	return openShift(func(c *cluster) {
		c.AddPool("build")
		c.AddMachineConfig("50-mount", "build", "systemd: {units: ["+unit+"]}")
		for i := 0; i < len(others); i += 2 {
			c.AddMachineConfig(fmt.Sprint("60-other-", i), others[i], others[i+1])
		}
	})
}

func TestMounts(t *testing.T) {
	const array = `storage: {raid: [{name: data}]}`
	raid, unit := fixtures.MountUnit("/dev/md/data"), fixtures.MountUnit
	script := base64.StdEncoding.EncodeToString([]byte("mdadm --create $DEVICE"))
	checktest.Run(t, []checktest.Case{
		{Name: "no array", Cluster: mounting(raid), Want: []checktest.Want{checktest.Blocker("50-mount", "var-lib-containers.mount", "/dev/md/data")}},
		{Name: "the array is in the worker role", Cluster: mounting(raid, "worker", array)},
		{Name: "the array is in another pool", Cluster: mounting(raid, "master", array), Want: []checktest.Want{checktest.Blocker("pool build")}},
		{Name: "another array", Cluster: mounting(unit("/dev/md/other"), "build", array), Want: []checktest.Want{checktest.Blocker("other")}},
		{Name: "no partition", Cluster: mounting(unit("/dev/disk/by-partlabel/data"), "build", array), Want: []checktest.Want{checktest.Blocker("storage.disks")}},
		{Name: "a partition", Cluster: mounting(unit("PARTLABEL=data"), "build", `storage: {disks: [{partitions: [{label: data}]}]}`)},
		{Name: "no filesystem", Cluster: mounting(unit("LABEL=data")), Want: []checktest.Want{checktest.Blocker("/dev/disk/by-label/data")}},
		{Name: "a filesystem in spec 2", Cluster: mounting(unit("LABEL=data"), "build", `storage: {filesystems: [{mount: {label: data}}]}`)},
		{Name: "a filesystem in spec 3", Cluster: mounting(unit("/dev/disk/by-label/data"), "build", `storage: {filesystems: [{label: data}]}`)},
		{Name: "the image's own label", Cluster: mounting(unit("LABEL=boot"))},
		{Name: "a raw disk", Cluster: mounting(unit("/dev/sdb"))},
		{Name: "a share", Cluster: mounting(unit("nas:/export"))},
		{Name: "a script", Cluster: mounting(raid, "build", `storage: {files: [{contents: {source: "data:;base64,`+script+`"}}]}`)},
		{Name: "a service", Cluster: mounting(raid + `, {name: prepare.service, contents: "Before=var-lib-containers.mount"}`)},
		{Name: "formatting makes no array", Cluster: mounting(strings.Replace(raid, "[Mount]", `Requires=systemd-mkfs@dev-md-data.service\n[Mount]`, 1)),
			Want: []checktest.Want{checktest.Blocker("/dev/md/data")}},
		{Name: "masked later", Cluster: mounting(raid, "build", `systemd: {units: [{name: var-lib-containers.mount, mask: true}]}`)},
		{Name: "nofail", Cluster: mounting(unit(`/dev/md/data\nOptions=defaults,nofail`)), Want: []checktest.Want{checktest.Warning("without that mount")}},
		{Name: "not enabled", Cluster: mounting(strings.Replace(raid, "enabled: true,", "", 1)), Want: []checktest.Want{checktest.Warning("not enabled")}},
		{Name: "only the merged config was collected", Cluster: openShift(func(c *cluster) {
			c.Remove("MachineConfig", "00-worker")
			c.Set("MachineConfig", fixtures.Rendered("worker"), "spec.config.systemd.units", "["+raid+"]")
		}), Want: []checktest.Want{checktest.Blocker("rendered-worker")}},
		{Name: "forbidden", Cluster: mounting(raid), Forbidden: []*snapshot.View{views.MachineConfigs.View}, Status: report.StatusUnknown},
	}, openshift.Mounts)
	checktest.Run(t, []checktest.Case{{Name: "Insights hides scripts", Cluster: mounting(raid), Want: []checktest.Want{checktest.Warning("Insights")}}}, checktest.Knowing(openshift.Mounts, insights))
}
