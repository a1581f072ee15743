package cli

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/internal/testenv"
)

// chooser makes each choice as a reader would, and puts the numbers of cards in view into the title.
const chooser = `<script>
const form = document.forms[0], counts = [];
for (const [severity, namespace] of [["all", "all"], ["warnings", "all"], ["all", "finance"], ["warnings", "finance"]]) {
	for (const [select, text] of [[form.severity, severity], [form.namespace, namespace]]) {
		[...select.options].find(option => option.text.startsWith(text)).selected = true;
	}
	counts.push([...document.querySelectorAll(".card")].filter(card => card.checkVisibility()).length);
}
document.title = "cards " + counts.join(" ");
</script>`

func TestThePageCanBeNarrowed(t *testing.T) {
	chromium, flags := testenv.Chromium(t)
	args := append(lostManagerArgs(t), "--checks", "manager-count,etcd-quorum,vm-cpu-migration", "-o", "html")
	page := run(t, args...).want(t, statusBlocked).out
	page = strings.Replace(page, "Content-Security-Policy", "x-off", 1) + chooser
	flags = append(flags, "--user-data-dir="+filepath.Join(scratch(t), "profile"), "--dump-dom")
	dom, err := exec.CommandContext(t.Context(), chromium, append(flags, "file://"+write(t, "r.html", []byte(page)))...).Output()
	must(t, err)
	if got := string(regexp.MustCompile(`cards [\d ]+`).Find(dom)); got != "cards 4 1 1 0" {
		t.Errorf("got %q, want all 4, the 1 warning, the 1 blocker in finance, and none", got)
	}
}
