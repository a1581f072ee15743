package harvester

// The tests are in a package of their own, since checktest imports every platform.
var (
	Promotion = promotion
	System    = system
)
