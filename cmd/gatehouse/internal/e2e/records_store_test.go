package e2e

import (
	"fmt"
	"slices"
	"sync"
	"testing"
)

func TestAnOrderIsPaidOnTheRecordsPages(t *testing.T) {
	eachOffice(t, fleetManifest, func(o office) {
		o.person("bob", "base.user,product.user,sales.user,invoicing.manager")
		v := o.srv.visitor().open("/records").signIn("bob").visitor
		order := v.open("/records/sale_order/new").save("f.party_id", o.acme, "lines.0.product_id", o.chai, "lines.0.quantity", "2").says("SO-", "Total 42.84")
		invoice := order.form("Confirm").submit().says("Confirm: done. It made this invoice.", "Sale order SO-").address.Path
		v.open(invoice+"/run/post").form("Post invoice").submit().says("INV-", "posted", "Due 42.84")
		v.open("/records/payment/new").save("f.invoice_id", invoice, "f.amount_minor", "42,84", "f.date", "1.2.2027 ").is(400).
			save("f.invoice_id", invoice, "f.date", "1 Feb 2027").is(200)
		document := v.open(invoice).says("State paid", "Due 0.00", "1 Feb 2027").hrefOf("PDF")
		wantWords(o.t, v.open(document).is(200).header.Get("Content-Type"), "application/pdf")
		v.open("/records/invoice?by.state=paid&q=inv&sort=total_minor&dir=desc&by.party_id="+o.acme).says("Acme", "42.84", "1 record")
		wantWords(o.t, v.open("/records/invoice/export").body, ",36.00,6.84,42.84,42.84,,,,0.00,paid,false,")
	})
}

func TestOneOfManyFormsSentAtOnceIsSaved(t *testing.T) {
	eachOffice(t, fleetManifest, func(o office) {
		id, path := o.draft()
		forms := make([]form, 4)
		for i := range forms {
			forms[i] = o.ada.open(path+"/edit").form("Save").set("lines.0.quantity", fmt.Sprint(i+2))
		}
		statuses := make([]int, len(forms))
		var all sync.WaitGroup
		for i, f := range forms {
			f.visitor = new(*f.visitor) // each notes its own cookies
			f.visitor.cookies = nil
			all.Go(func() { statuses[i] = f.submit().status })
		}
		all.Wait()
		if got := fmt.Sprint(slices.Sorted(slices.Values(statuses))); got != "[200 409 409 409]" {
			o.t.Fatalf("got the statuses %s", got)
		}
		o.rest.run("invoice/get", object{"id": id}).want("lines.0.quantity", slices.Index(statuses, 200)+2).want("version", 2)
	})
}
