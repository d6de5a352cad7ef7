package syntax

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// The tree says only where a node starts. This file finds where one ends.

const asterisk = pg.Token_ASCII_42

func (s *Statement) index(position int32) int {
	i, _ := slices.BinarySearchFunc(s.tokens, position, func(t token, position int32) int { return cmp.Compare(t.start, position) })
	return i
}

func (s *Statement) is(i int, kind pg.Token) bool {
	return i >= 0 && i < len(s.tokens) && s.tokens[i].kind == kind
}

// afterName returns the token after the parts of a dotted name that starts at i.
func (s *Statement) afterName(i, parts int) int {
	for ; ; i++ {
		if i++; s.is(i-1, pg.Token_UIDENT) && s.is(i, pg.Token_UESCAPE) {
			i += 2
		}
		if parts--; parts == 0 || !s.is(i, dot) {
			return i
		}
	}
}

// afterItem returns the token that ends the item of a list that starts at i, or
// with commas the token that ends the list.
func (s *Statement) afterItem(i int, commas bool) int {
	for depth := 0; i < len(s.tokens); i++ {
		switch kind := s.tokens[i].kind; {
		case kind == openParen || kind == openBracket:
			depth++
		case depth == 0 && (kind == closeParen || kind == semicolon || kind == comma && !commas):
			return i
		case kind == closeParen || kind == closeBracket:
			depth--
		}
	}
	return i
}

// endBefore is the end of the token before i. The scanner gives no reliable end
// for U&"…", which therefore runs up to what follows.
func (s *Statement) endBefore(i int) int {
	last := s.tokens[i-1]
	if last.kind != pg.Token_UIDENT && last.kind != pg.Token_USCONST {
		return int(last.end)
	}
	end := int(last.start) + len(`U&"`)
	for quote := s.Text[end-1]; end < len(s.Text); end++ {
		if s.Text[end] == quote {
			if end++; end == len(s.Text) || s.Text[end] != quote {
				break
			}
		}
	}
	return end
}

// NameEnd returns where a dotted name or a number ends.
func (s *Statement) NameEnd(start int32) int { return s.endBefore(s.afterName(s.index(start), -1)) }

// ConstantEnd returns where a string or a parameter ends.
func (s *Statement) ConstantEnd(start int32) int {
	i := s.index(start) + 1
	if s.is(i-1, pg.Token_USCONST) && s.is(i, pg.Token_UESCAPE) {
		i += 2
	}
	return s.endBefore(i)
}

// TypeEnd returns where the name of a type ends, with its modifiers and brackets.
func (s *Statement) TypeEnd(start int32) int {
	for i := s.afterName(s.index(start), -1); ; i++ {
		switch {
		case s.is(i, openParen), s.is(i, openBracket):
			for !s.is(i, closeParen) && !s.is(i, closeBracket) && i < len(s.tokens)-1 {
				i++
			}
		case s.is(i+1, pg.Token_TIME) && s.is(i+2, pg.Token_ZONE) && !s.is(i, pg.Token_AT):
			i += 2
		case !s.is(i, pg.Token_VARYING) && !s.is(i, pg.Token_PRECISION) && !s.is(i, pg.Token_ARRAY):
			return s.endBefore(i)
		}
	}
}

// PartStart returns where a part of a dotted name starts, counting from 0.
func (s *Statement) PartStart(start int32, part int) int {
	return int(s.tokens[s.afterName(s.index(start), part)+1].start)
}

// ItemEnd returns where an item ends, in a list that no keyword can follow.
func (s *Statement) ItemEnd(start int32) int { return s.endBefore(s.afterItem(s.index(start), false)) }

// CallEnd returns where the arguments of a call end.
func (s *Statement) CallEnd(call *pg.FuncCall) int {
	return s.endBefore(s.afterItem(s.afterName(s.index(call.Location), -1)+1, true) + 1)
}

// Mention is the place of a relation's name in FROM or after TABLE.
type Mention struct {
	// Start and End take in ONLY, its parentheses and a trailing star.
	Start, End int
	// Table says that Start also takes in the keyword of `TABLE name`.
	Table bool
}

// Mention finds a relation's name.
func (s *Statement) Mention(relation *pg.RangeVar) Mention {
	first := s.index(relation.Location)
	after := s.afterName(first, -1)
	switch {
	case relation.Inh && s.is(after, asterisk):
		after++
	case !relation.Inh && s.is(first-1, openParen):
		first, after = first-2, after+1
	case !relation.Inh:
		first--
	}
	m := Mention{End: s.endBefore(after), Table: s.is(first-1, pg.Token_TABLE)}
	if m.Table {
		first--
	}
	m.Start = int(s.tokens[first].start)
	return m
}

// Sample returns where a TABLESAMPLE clause starts and ends.
func (s *Statement) Sample(sample *pg.RangeTableSample) (start, end int) {
	method := s.index(sample.Location)
	after := s.afterItem(s.afterName(method, -1)+1, true) + 1
	if sample.Repeatable != nil {
		after = s.afterItem(after+2, true) + 1
	}
	return int(s.tokens[method-1].start), s.endBefore(after)
}

// Location returns a place inside an expression.
func Location(expression *pg.Node) (place int) {
	var visit func(proto.Message)
	visit = func(message proto.Message) {
		if located, ok := message.(interface{ GetLocation() int32 }); ok {
			place = max(place, int(located.GetLocation()))
		}
		if place == 0 {
			Children(message, visit)
		}
	}
	visit(expression)
	return max(place, int(expression.GetAConst().GetLocation()), int(expression.GetParamRef().GetLocation()))
}

// nextKeyword returns a reserved word outside any brackets that open from i on, or
// else the token that ends the statement.
func (s *Statement) nextKeyword(i int, keyword pg.Token) int {
	for end := s.afterItem(i, true); i < end; i++ {
		if s.is(i, openParen) {
			i = s.afterItem(i+1, true)
		} else if s.is(i, keyword) && !s.is(i-1, dot) {
			break
		}
	}
	return i
}

// Parameters counts the uses of each parameter, such as "$1".
func (s *Statement) Parameters() map[string]int {
	uses := map[string]int{}
	for _, t := range s.tokens {
		if t.kind == pg.Token_PARAM {
			uses[s.Text[t.start:t.end]]++
		}
	}
	return uses
}
