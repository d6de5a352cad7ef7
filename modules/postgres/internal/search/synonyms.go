package search

import (
	"slices"
	"strings"
	"sync"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/words"
)

// synonyms has, on each line, words that everyday English has for one thing. The words of
// a trade belong in a policy's notes.
const synonyms = `customer client buyer shopper
employee staff worker personnel
supplier vendor seller merchant
user member account
company organization organisation business firm
product item article goods
order purchase buy
sale sell revenue
revenue earn income sale invoice payment
invoice bill
payment pay spend
price cost
salary wage
shipment delivery ship
stock inventory
category type kind
country nation
city town
address location
phone telephone
comment remark
begin start
end finish
cheap cheapest expensive price cost
fee charge
ticket fare
discount coupon voucher
refund reimbursement
contract agreement
shop store
manager supervisor boss
job occupation profession
task todo chore
meeting appointment
booking reservation
error fault failure
alert notification
review rating feedback
tag label
doctor physician
drug medication medicine
disease illness
hospital clinic
teacher instructor professor lecturer tutor
student pupil
course class lesson
university college school
exam test
author writer researcher
lawyer attorney
child kid
car vehicle automobile
plane airplane aeroplane aircraft
truck lorry
ship boat vessel
trip journey
street road
mountain peak
house home dwelling
apartment flat
film movie
song track
picture photo image
game match
food meal dish`

var synonymsByStem = sync.OnceValue(func() map[string][]string {
	byStem := map[string][]string{}
	for line := range strings.Lines(synonyms) {
		var stems []string
		for word := range strings.FieldsSeq(line) {
			stems = append(stems, words.Stem(word))
		}
		for _, stem := range stems {
			byStem[stem] = slices.Concat(byStem[stem], stems)
		}
	}
	return byStem
})

func synonymsOf(stem string) []string { return synonymsByStem()[stem] }
