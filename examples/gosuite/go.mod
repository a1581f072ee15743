// A module of your own requires github.com/shakedown-k8s/shakedown here. This one takes it from go.work.
module example.com/shop

go 1.26.4
