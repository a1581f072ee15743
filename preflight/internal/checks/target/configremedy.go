package target

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases/impact"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func (r *refusedSetting) remedy(u *impact.Upgrade) report.Remedy {
	first := r.objections[0]
	object := r.source.Object
	var where string
	switch r.source.Kind {
	case impact.InConfigMap:
		where = "the ConfigMap " + nameOf(object) + ", from which the upgrade writes the component's settings"
	case impact.InClusterAPI:
		where = object.String() + ", in the same change that sets the new version, since any change of it rolls the machines"
	case impact.InNodeArgs:
		where = "each node's config.yaml or service file, or the Rancher cluster that writes them"
	default:
		where = cmp.Or(u.Traits.SettingsIn, "the component's manifest or configuration on each node")
	}

	// These need something in their place, so taking them out is not enough.
	if first.Row.Kind == releases.ConfigVersion || first.Row.Kind == releases.CloudProvider {
		return report.Remedy{Text: sentences("Change it in "+where+".", first.Row.Instead)}
	}
	remedy := report.Remedy{Text: "Take " + first.Name + " out of " + where + "."}
	if first.Kind == releases.Gate && first.Value == "false" && !first.Harmless {
		remedy.Text += " It is turned off now, so first make sure that the cluster works with the release's own behaviour."
	}
	remedy.Text = sentences(remedy.Text, first.Row.Instead)
	if r.source.Kind == impact.InConfigMap {
		remedy.Commands = []string{r.editCommand()}
	}
	return remedy
}

// editCommand takes the setting out of a ConfigMap, whose other values were not kept and so can't be sent in a patch.
// The replace carries the version that was read, so it fails rather than undo someone else's change.
func (r *refusedSetting) editCommand() string {
	object := r.source.Object
	kubectl := func(args ...string) string {
		return words.Command(append([]string{"kubectl", "-n", object.Namespace}, args...)...)
	}
	if !r.source.Plain {
		return kubectl("edit", "configmap/"+object.Name)
	}
	sed := []string{"sed", "-E"}
	for _, objection := range r.objections {
		sed = append(sed, "-e", sedScript(objection))
	}
	return kubectl("get", "configmap/"+object.Name, "-o", "yaml") + " | " + words.Command(sed...) +
		" | " + kubectl("replace", "-f", "-")
}

// sedScript edits one section of the file, which kubectl prints with an indent of four. Names are only letters, digits
// and hyphens, so they need no escapes.
func sedScript(o impact.Objection) string {
	section, _, _ := strings.Cut(o.Place.Field, ".")
	var edit string
	switch {
	case o.Place.Field == impact.GatesField:
		edit = fmt.Sprintf(`/^ +"?%s"?: /d`, o.Name)
	case o.Kind == releases.Flag || o.Kind == releases.Gate && o.OnlyItem():
		// The first form is a list of names and values, and the second a map.
		edit = fmt.Sprintf(`/- name: "?%[1]s"?$/{N;d;};/^ +"?%[1]s"?: /d`, o.Flag)
	default:
		item := o.Name
		if o.Kind == releases.Gate {
			item = `(kube:)?` + o.Name + `=[[:alnum:]]+`
		}
		// An item is followed by a comma, or is the last, or is alone.
		edit = fmt.Sprintf(`s/([[:punct:] ])%[1]s, ?/\1/;s/, ?%[1]s([[:punct:]]?)$/\%[2]d/;s/: [[:punct:]]?%[1]s[[:punct:]]?$/: ""/`,
			item, 1+strings.Count(item, "("))
	}
	return fmt.Sprintf(`/^    %s:/,/^ {0,4}[a-z]/{%s;}`, section, edit)
}
