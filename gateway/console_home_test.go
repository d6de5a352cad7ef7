package gateway_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/store"
)

const planLink = `href="/approvals/(\w+)"`

func TestRecentlyDecidedStartsWithTheLastDecision(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		oldest := b.hold("bank__wire", `{}`)
		for i := range 26 {
			b.clock.Advance(time.Second)
			b.want(b.post(b.approver, "/api/reject/"+b.hold("bank__wire", fmt.Sprintf(`{"n":%d}`, i)), ""), 200)
		}
		b.clock.Advance(time.Second)
		b.want(b.approve(oldest), 200)
		listed := b.reader("ann").find("/approvals", planLink)
		same(b.rig, len(listed), 25)
		same(b.rig, listed[0], oldest)
	})
}

func TestHomeListsOnlyThePlansThatThePersonCanApprove(t *testing.T) {
	eachBank(t, gateway.Config{FourEyes: true}, func(b *bank) {
		b.person("joe", "test.user", "bank.approver")
		owners := b.hold("bank__wire", `{}`)
		_, b.agent = b.issue("joe", "test.user")
		for i := range 6 { // more than Home shows
			b.clock.Advance(time.Second)
			b.hold("bank__wire", fmt.Sprintf(`{"n":%d}`, i))
		}
		owner, joe := b.reader("owner"), b.reader("joe")
		same(b.rig, len(owner.find("/", planLink)), 0)
		b.lacks(owner.open("/"), `class="badge"`)
		b.contains(owner.text("/approvals"), "Nothing waits for you", "With someone else")
		same(b.rig, strings.Join(owner.find("/approvals", planLink), " "), owners)

		same(b.rig, strings.Join(joe.find("/", planLink), " "), owners)
		same(b.rig, len(joe.find("/approvals", planLink)), 7)
		same(b.rig, len(b.reader("ann").find("/", planLink)), 5)
	})
}

func TestHomeTicksTheStepsThatAreDone(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		b.person("new", "test.user")
		home := b.reader("new")
		wantSteps := func(want string) {
			b.Helper()
			same(b.rig, strings.Join(home.find("/", `role="img" aria-label="(Done|To do)"`), ", "), want)
		}
		revoke := func(id string) {
			b.write(func(tx *store.Tx) error { return b.identity.Revoke(b.Context(), tx, "new", id) })
		}
		deleteLog := func() {
			b.deleteLog(strings.Repeat("Z", 26))
			b.sweep()
		}
		b.call(b.agent, "help__echo", `{}`)
		deleteLog()
		wantSteps("To do, To do, To do")

		id, _ := b.issue("new", "test.user")
		wantSteps("Done, To do, To do")
		revoke(id)
		wantSteps("To do, To do, To do")

		id, token := b.issue("new", "test.user")
		b.want(b.rpc(token, "tools/list", "", ""), 200)
		wantSteps("Done, Done, To do")
		b.clock.Advance(day) // by which any session has closed
		deleteLog()
		wantSteps("Done, Done, To do")

		b.call(token, "help__echo", `{}`)
		wantSteps("Done, Done, Done")
		deleteLog()
		wantSteps("Done, Done, Done")
		revoke(id)
		wantSteps("To do, To do, Done")

		// This call was deleted before any page had seen it.
		home = b.reader("owner")
		wantSteps("Done, Done, Done")
	})
}
