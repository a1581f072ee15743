package versions

import (
	"testing"
	"time"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func TestEndOfSupport(t *testing.T) {
	on := func(platform, target string, year int) upgrade.Request {
		return upgrade.Request{Platform: platform, To: target, Now: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)}
	}
	note := func(mentions ...string) []checktest.Want { return []checktest.Want{checktest.Info(mentions...)} }
	c := kubeadmAt("v1.32.3")
	checktest.Run(t, []checktest.Case{
		{Name: "ahead", Cluster: c, Request: on("kubeadm", "1.33", 2026), Want: note("1.33 ends on 2026-06-28", "1.32 ends on 2026-02-28")},
		{Name: "past", Cluster: c, Request: on("kubeadm", "1.33", 2027), Want: note("1.33 ended on 2026-06-28", "preflight plan")},
		{Name: "a provider's dates", Cluster: c, Request: on("eks", "1.33", 2027), Want: note("ended on 2026-07-29", "ends on 2027-07-29")},
		{Name: "OpenShift", Cluster: fixtures.OpenShift(2, "4.17.3"), Request: on("", "4.18.1", 2026), Want: note("4.18 ends on 2026-08-25")},
	}, upgradePath)
}

func TestTargetsBeyondTheData(t *testing.T) {
	last := releases.BuiltIn().Reach().Last
	far := last + 9
	theirs := check.Settings{Releases: releases.BuiltIn().With(&releases.Data{Kubernetes: []releases.Release{{Minor: far}}})}
	before := func(minor releases.Minor) *cluster { return kubeadmAt("v" + (minor - 1).String() + ".0") }
	checktest.Run(t, []checktest.Case{
		{Name: "the last that is known", Cluster: before(last), Request: to(last.String())},
		{Name: "the next", Cluster: before(last + 1), Request: to((last + 1).String()), Want: []checktest.Want{checktest.Warning("may go unnoticed")}},
		{Name: "far beyond", Cluster: before(far), Request: to(far.String()), Want: []checktest.Want{checktest.Warning("nothing is known")}},
		{Name: "the user has added it", Cluster: before(far), Request: to(far.String()), Settings: theirs},
		{Name: "before the data", Cluster: before(22), Request: to("1.22"), Want: []checktest.Want{checktest.Info("older than the release data")}},
	}, upgradePath)
}

func TestOpenShift5(t *testing.T) {
	checktest.Run(t, []checktest.Case{
		{Name: "from 4.22", Cluster: fixtures.OpenShift(2, "4.22.3"), Request: to("5.0.1")},
		{Name: "from 4.21", Cluster: fixtures.OpenShift(2, "4.21.3"), Request: to("5.0.1"), Want: []checktest.Want{checktest.Blocker("skips 4.22")}},
	}, upgradePath)
}

func TestProvidersOwnPaths(t *testing.T) {
	on := func(platform, target string) upgrade.Request { return upgrade.Request{Platform: platform, To: target} }
	warned := func(mention string) []checktest.Want { return []checktest.Want{checktest.Warning(mention)} }
	blocked := func(mention string) []checktest.Want { return []checktest.Want{checktest.Blocker(mention)} }
	recent := kubeadmAt("v1.33.3")
	old := kubeadmAt("v1.26.3") // At the fixtures' date, the oldest minor that AKS supports is 1.32.
	checktest.Run(t, []checktest.Case{
		{Name: "EKS goes back one minor", Cluster: recent, Request: on("eks", "1.32"), Want: warned("7 days")},
		{Name: "but not two", Cluster: recent, Request: on("eks", "1.31"), Want: blocked("downgrade")},
		{Name: "AKS doesn't", Cluster: recent, Request: on("aks", "1.32"), Want: blocked("downgrade")},
		{Name: "AKS catches up", Cluster: old, Request: on("aks", "1.32"), Want: warned("out of support")},
		{Name: "but goes no further", Cluster: old, Request: on("aks", "1.33"), Want: blocked("skips")},
		{Name: "EKS doesn't", Cluster: old, Request: on("eks", "1.32"), Want: blocked("skips")},
	}, upgradePath)
}
