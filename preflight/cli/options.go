package cli

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// bindSelection adds the flags that decide what is read.
func bindSelection(flags *pflag.FlagSet, o *engine.Options) {
	flags.StringSliceVar(&o.Checks, "checks", nil, "run only these `checks`; preflight explain lists them")
	flags.StringSliceVar(&o.Skip, "skip", nil, "leave out these `checks`")
	flags.StringArrayVar(&o.TargetCRDs, "target-crds", nil,
		"`path` of the CRDs that the upgrade will install (repeatable)")
	nonEmptyString(flags, &o.Config, "config", "`file` of waivers, severities, thresholds and custom checks")
	flags.BoolVar(&o.ReadSecrets, "helm-releases", false, "also look for removed APIs in Helm releases, which are Secrets")
}

// bindUpgrade adds the flags that describe the upgrade.
func bindUpgrade(flags *pflag.FlagSet, o *engine.Options) {
	nonEmptyString(flags, &o.To, "to", "target `version`, in the platform's own numbers (default: the next minor)")
	flags.StringVar(&o.Platform, "platform", "auto", "`name`: auto, "+strings.Join(platforms.Names(), ", "))
	flags.StringVar(&o.Strategy, "strategy", "",
		"`name`: in-place, surge, replace, restart or retire (default: each upgrader's)")
	flags.StringVar(&o.Upgrader, "upgrader", "",
		"what rolls the nodes, by `name` (default: detected for each node group): "+
			strings.Join(platforms.UpgraderNames(), ", "))
	flags.StringVar(&o.MaxUnavailable, "max-unavailable", "",
		"nodes out at once, as `N|P%` (default: what each node group says, or 1)")
	flags.StringVar(&o.Nodes, "nodes", "", "label `selector` of the nodes that are upgraded (default: all)")
	flags.BoolVar(&o.ControlPlaneOnly, "control-plane-only", false, "the workers sit this hop out")
	flags.IntVar(&o.Managers, "managers", 0, "the control plane is meant to have `N` nodes (default: inferred)")
	flags.Func("drain-timeout", "`duration` after which a drain gives up; 0 for never (default: the platform's)",
		func(text string) error {
			timeout, err := words.ParseDuration(text)
			o.DrainTimeout = &timeout
			return err
		})
	optionalBool(flags, &o.DrainForce, "drain-force", "set to false if your drain refuses pods without a controller")
	optionalBool(flags, &o.DrainDeleteEmptyDir, "drain-delete-emptydir-data",
		"set to false if your drain refuses pods with an emptyDir")
	flags.Func("max-boot-image-age", "warn of boot images older than this `duration` (default 365d)",
		func(text string) (err error) {
			if o.MaxBootImageAge, err = words.ParseDuration(text); err == nil && o.MaxBootImageAge <= 0 {
				return errors.New("it must be positive")
			}
			return err
		})
	flags.Func("now", "judge ages as of this `time` (default: the dump's own, or the clock)",
		func(text string) (err error) {
			if o.Now, err = time.Parse(time.RFC3339, text); err != nil {
				return errors.New("use RFC 3339, such as 2026-01-15T12:00:00Z")
			}
			return nil
		})
}

// bindWith adds the flag that applies manifests first.
func bindWith(flags *pflag.FlagSet, o *engine.Options) {
	flags.StringArrayVar(&o.With, "with", nil,
		"what if: first apply the manifests at this `path`, or - (repeatable); --namespace is for those that name none")
	flags.BoolVar(&o.AllowUnknownFields, "allow-unknown-fields", false,
		"pass over the fields, kinds and API versions in --with that this build doesn't know")
}

// nonEmptyString binds a flag whose empty value is a mistake, such as a variable that a pipeline forgot to set.
func nonEmptyString(flags *pflag.FlagSet, target *string, name, usage string) {
	flags.Func(name, usage, func(text string) error {
		if strings.TrimSpace(text) == "" {
			return errors.New("it is empty; give a value, or leave the flag out")
		}
		*target = text
		return nil
	})
}

func optionalBool(flags *pflag.FlagSet, target **bool, name, usage string) {
	flags.BoolFunc(name, usage, func(text string) error {
		value, err := strconv.ParseBool(text)
		if *target = &value; err != nil {
			return errors.New("use true or false")
		}
		return nil
	})
}

func (a *app) engine(ctx context.Context, o engine.Options) (*engine.Engine, error) {
	if o.Stdin == nil {
		o.Stdin = a.In
	}
	return promptly(ctx, func() (*engine.Engine, error) { return engine.New(ctx, o) })
}
