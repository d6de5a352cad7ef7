package oauth

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestBadRegistrations(t *testing.T) {
	each(t, func(f *fixture) {
		const redirects = `"redirect_uris":["` + callback + `"]`
		for code, bodies := range map[string][]string{
			"invalid_client_metadata": {
				``, `[]`, `{`, `{"redirect_uris":"` + callback + `"}`, `{` + redirects + `,"client_name":1}`,
				`{` + redirects + `,"grant_types":["client_credentials"]}`, `{` + redirects + `,"response_types":["token"]}`,
			},
			"invalid_redirect_uri": {`{}`, `null`, `{"redirect_uris":[]}`, `{"redirect_uris":["http://app.example/"]}`},
		} {
			for _, body := range bodies {
				f.post(f.ServeRegister, body).want(http.StatusBadRequest, code)
			}
		}
		var many []string
		for i := range maxRedirects + 1 {
			many = append(many, fmt.Sprint(callback, i))
		}
		f.registerAs("App", many...).want(http.StatusBadRequest, "invalid_redirect_uri")
		f.registerAs(strings.Repeat("x", maxBody), callback).want(http.StatusRequestEntityTooLarge, "invalid_request")
		equal(f, "clients", f.count("oauth_clients"), 1)
		f.registerAs("App", many[1:]...).want(http.StatusCreated, "")
	})
}

func TestANameBecomesOneShortLine(t *testing.T) {
	each(t, func(f *fixture) {
		for name, want := range map[string]string{
			"": "Unnamed application", "A\x00\u202ep\r\n\tp": "Ap p", strings.Repeat("é", 300): strings.Repeat("é", maxName),
		} {
			r := f.registerAs(name, callback).want(http.StatusCreated, "")
			equal(f, "name", r.Name, want)
			f.app = r.ClientID
			f.connect()
		}
	})
}

// fill registers clients from the fixture's address, and counts the successes.
func (f *fixture) fill(prefix string, n int) (admitted int) {
	for i := range n {
		r := f.registerAs(fmt.Sprint(prefix, i), callback)
		if r.Code == http.StatusCreated {
			admitted++
			continue
		}
		r.want(http.StatusTooManyRequests, "temporarily_unavailable")
		equal(f, "Retry-After", r.Header().Get("Retry-After"), "600")
	}
	return admitted
}

func TestANetworksLimitDoesNotLockATeamOut(t *testing.T) {
	each(t, func(f *fixture) {
		f.limits.clientsPerNetwork = 3
		equal(f, "admitted beside App", f.fill("a", 5), 2)
		for range 5 {
			f.clock.Advance(renewalPause)
			equal(f, "an equal registration", f.registerAs("App", callback).want(http.StatusCreated, "").ClientID, f.app)
		}
		f.connect()
		equal(f, "once App is in use", f.fill("b", 5), 1)
		f.clock.Advance(renewalPause)
		f.registerAs("App", callback).want(http.StatusCreated, "")
		f.clock.Advance(time.Hour)
		equal(f, "an hour later", f.fill("c", 5), 3)

		f.address = "2001:db8:1:1::1"
		equal(f, "another network", f.fill("d", 5), 3)
		f.address = "2001:db8:1:2::2"
		equal(f, "the same /48", f.fill("e", 5), 0)
		f.address = "2001:db8:1:3::/64"
		equal(f, "the same /48, as a network", f.fill("f", 5), 0)
		f.address = "2001:db8:2:1::/64"
		equal(f, "another /48, as a network", f.fill("g", 5), 3)
	})
}

func TestAClockSetBackDoesNotProlongANetworksLimit(t *testing.T) {
	each(t, func(f *fixture) {
		f.limits.clientsPerNetwork = 3
		f.fill("a", 5)
		f.clock.Advance(-3 * time.Hour)
		equal(f, "admitted", f.fill("b", 5), 3)
	})
}

func TestAFullTableDropsOnlyOldUnusedClients(t *testing.T) {
	each(t, func(f *fixture) {
		f.limits.unusedClients = 3
		tokens := f.connect()
		equal(f, "admitted", f.fill("a", 5), 3)
		f.clock.Advance(time.Hour)
		equal(f, "an hour later", f.fill("b", 5), 3)
		equal(f, "clients", f.count("oauth_clients"), 4)
		f.refresh(tokens.Refresh, "").ok()
	})
}

func TestOneNetworkCannotHoldEveryPlaceByRenewing(t *testing.T) {
	each(t, func(f *fixture) {
		f.connect()
		f.limits.clientsPerNetwork, f.limits.unusedClients = 2, 4
		f.fill("a", 2)
		f.clock.Advance(time.Hour)
		f.fill("b", 2)
		equal(f, "stored clients are still answered", f.fill("a", 2), 2)
		f.address = "192.0.2.2"
		equal(f, "another network", f.fill("c", 2), 2)
	})
}

func TestARepeatedRegistrationWritesOnceAMinute(t *testing.T) {
	each(t, func(f *fixture) {
		for _, renewed := range []int{0, 1} {
			f.clock.Advance(30 * time.Second)
			f.registerAs("App", callback).want(http.StatusCreated, "")
			equal(f, "renewed", f.count(fmt.Sprint("oauth_clients WHERE seen_at = ", f.clock.Now().UnixMilli())), renewed)
		}
	})
}

func TestRegistrationsExpire(t *testing.T) {
	each(t, func(f *fixture) {
		unused := "client_id=" + f.registerAs("Unused", callback).ClientID
		f.connect()
		f.clock.Advance(day - time.Millisecond)
		_, err := f.authorize(unused)
		f.must(err)
		f.clock.Advance(time.Millisecond)
		equal(f, "unused for a day", f.refused(unused).Code, "invalid_client")

		f.registerAs("App", callback).want(http.StatusCreated, "") // must not shorten its life
		f.clock.Advance((6+90)*day - time.Millisecond)
		f.must(f.Sweep(f.Context()))
		_, err = f.authorize("")
		f.must(err)
		f.clock.Advance(time.Millisecond)
		equal(f, "90 days after its grant", f.refused("").Code, "invalid_client")
		f.must(f.Sweep(f.Context()))
		equal(f, "clients", f.count("oauth_clients"), 0)
	})
}
