package postgres

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestAPlanFromBeforeProfilesIsTheBases(t *testing.T) {
	p, _ := startStock(t, "column_masks: {items: {name: full-redact}}")
	step := prepareStep(t, p, "UPDATE items SET price = 7 WHERE id = 1")
	effect := preview(t, step)
	effect.Basis = nil
	sampled := effect
	sampled.Tables = nil
	screenOf := func(e tool.Effect, groups ...string) (tool.Screen, error) {
		return p.Screen(t.Context(), tool.Caller{User: "boss", Groups: groups}, tool.Screened{Database: step.Facts.Database, Effect: &e})
	}
	if screen, err := screenOf(effect, groupApprover); screen != nil || err != nil {
		t.Errorf("without profiles, got %v, %v", screen, err)
	}

	post(t, p.PolicyHandler(), stockPolicy+"profiles: [{name: intern, column_masks: {items: {name: full-redact, price: null-out}}}]", http.StatusOK)
	for _, c := range []struct {
		effect      tool.Effect
		group, want string
	}{
		{effect, groupRead, "[[1 1.00 7.00]]} ."},
		{effect, readGroupOf("intern"), "[[1 [withheld] [withheld]]]} Withheld from you: public.items.price. An approver in sql.approver who doesn't hold sql.intern.read"},
		{sampled, groupRead, "[[1 1.00 7.00]]} ."},
		{sampled, readGroupOf("intern"), "<nil> Withheld from you: the sample."},
	} {
		screen, err := screenOf(c.effect, groupApprover, c.group)
		if err != nil {
			t.Fatal(err)
		}
		shown := screen.Effect(c.effect)
		has(t, fmt.Sprintf("%v %s.", shown.Sample, shown.Withheld), c.want)
	}
}

func TestNoScreenWithoutTheCatalog(t *testing.T) {
	t.Parallel()
	p := start(t, newStore(t), Config{URL: storetest.Database(t) + "_gone", PolicyFile: policyFile(t, stockPolicy+"profiles: [{name: intern}]")})
	_, err := p.Screen(t.Context(), holder(groupApprover), tool.Screened{Profile: "intern", Effect: &tool.Effect{Statement: "DELETE FROM items"}})
	has(t, fmt.Sprint(err), "catalog could not be read")
}
