package chaos_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
)

// Drain a worker of your own shop's pods, and require that two of them stay Ready.
func Example() {
	ctx := context.Background()
	cluster, err := chaos.Connect(ctx, chaos.Target{Context: "staging"})
	if err != nil {
		log.Fatal(err)
	}
	journal, err := chaos.OpenJournal(chaos.DefaultJournalDir()) // `chaos heal` looks here.
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = journal.Close() }()

	experiment := chaos.Start(cluster, chaos.Options{
		Scenario: "shop-survives-a-drain", Seed: 1, Journal: journal, Scope: &chaos.Scope{Namespaces: []string{"shop"}},
	})
	story := func() error {
		floor := chaos.BudgetFloor("shop", "shop", "app=shop", 2)
		experiment.Require(chaos.NeverDown("two pods stay Ready", floor.Name))
		if err := experiment.Watch(ctx, floor); err != nil {
			return err
		}
		drain := &faults.Drain{PodSelector: "app=shop"} // The seed picks a worker that runs one.
		if err := experiment.Inject(ctx, drain); err != nil {
			return err
		}
		return experiment.Expect(ctx, "the drain finishes", 5*time.Minute, drain.Finished)
	}
	result := chaos.Judge(experiment.Finish(ctx, story())) // Finish uncordons the worker, whatever happened.
	fmt.Println(result.Verdict, result.Reason)
}

func ExampleJudge() {
	timeline, err := chaos.ReadTimeline("testdata/timeline-v1.json")
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range chaos.Judge(timeline.Records[0]).Cases {
		fmt.Printf("%s: %s\n", c.Name, c.Verdict)
	}
	// Output:
	// starts healthy: passed
	// the fault takes effect: passed
	// unpause the managers: passed
	// no acknowledged write is lost: passed
	// writes resume within 30 s: failed
	// runs to its end: passed
	// leaves nothing broken: passed
}
