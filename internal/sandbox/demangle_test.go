package sandbox

import (
	"cmp"
	"testing"
)

func TestRustFunctionsAreSpelledAsInTheirSource(t *testing.T) {
	const hash = "17h0d705b3760e58aadE"
	for frame, want := range map[string]string{
		"\t_ZN7my_tool7give_up" + hash + "(i32)":                      "\tmy_tool::give_up(i32)",
		"_ZN3std28_$u7b$$u7b$closure$u7d$$u7d$" + hash:                "std::{{closure}}",
		"_ZN28_$LT$a..B$u20$as$u20$c..D$GT$3fmt" + hash:               "",
		"_ZN29_$LT$a..B$u20$as$u20$c..D$GT$3fmt" + hash:               "<a::B as c::D>::fmt",
		"_ZN99999999999999999999999a" + hash + " _ZN9a" + hash + " f": "",
	} {
		if got := demangled(frame); got != cmp.Or(want, frame) {
			t.Errorf("%s becomes %s", frame, got)
		}
	}
}
