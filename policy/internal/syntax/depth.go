package syntax

import (
	"errors"

	pg "github.com/pganalyze/pg_query_go/v6"
)

const (
	// maxHeight bounds the tree, which the parser serializes by recursion in C:
	// overflowing that stack ends the process.
	maxHeight = 1000
	// maxWork bounds tokens × height, because serializing copies each subtree
	// once for every level above it.
	maxWork = 100_000_000
)

var errTooDeep = errors.New("the statement is nested too deeply to be checked; use fewer levels of " +
	"parentheses or subqueries, and shorter chains of operators, casts, joins or set operations")

// group measures what lies between two brackets, or between CASE and END.
//
// Set operations nest over their arms, joins over their conditions, and
// operators over their operands, so those add up. Commas, AND, OR and the
// branches of a CASE make flat lists, of which only the tallest item counts.
type group struct {
	isCase bool
	// betweens counts each BETWEEN whose AND is still to come. That AND is part
	// of an operator, and doesn't end an item.
	betweens int

	setOperations, tallestArm int
	joins, tallestItem        int
	operators, tallestOperand int
}

func (g *group) endItem() {
	g.tallestItem = max(g.tallestItem, g.operators+g.tallestOperand)
	g.operators, g.tallestOperand = 0, 0
}

func (g *group) endArm() {
	g.endItem()
	g.tallestArm = max(g.tallestArm, g.joins+g.tallestItem)
	g.joins, g.tallestItem = 0, 0
}

func (g *group) height() int {
	g.endArm()
	return 1 + g.setOperations + g.tallestArm
}

// groups is the stack of open groups. The first is the whole text.
type groups []group

func (s *groups) top() *group { return &(*s)[len(*s)-1] }

func (s *groups) open(isCase bool) {
	s.top().operators++
	*s = append(*s, group{isCase: isCase})
}

func (s *groups) close() {
	if len(*s) == 1 {
		return
	}
	height := s.top().height()
	*s = (*s)[:len(*s)-1]
	s.top().tallestOperand = max(s.top().tallestOperand, height)
}

// bracket returns the innermost bracketed group. It is called on tokens that
// can't occur directly in a CASE, so a CASE still open was a column's label.
func (s *groups) bracket() *group {
	for s.top().isCase {
		s.close()
	}
	return s.top()
}

func (s *groups) add(kind pg.Token) {
	switch g := s.top(); kind {
	case openParen, openBracket:
		s.open(false)
	case closeParen, closeBracket:
		s.bracket()
		s.close()
	case pg.Token_CASE:
		s.open(true)
	case pg.Token_END_P:
		if g.isCase {
			s.close()
		}
	case pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT:
		g = s.bracket()
		g.endArm()
		g.setOperations++
	case pg.Token_JOIN:
		g = s.bracket()
		g.endItem()
		g.joins++
	case comma, semicolon:
		s.bracket().endItem()
	case pg.Token_OR, pg.Token_WHEN, pg.Token_THEN, pg.Token_ELSE:
		g.endItem()
	case pg.Token_BETWEEN:
		g.betweens++
		g.operators++
	case pg.Token_AND:
		if g.betweens == 0 {
			g.endItem()
		} else {
			g.betweens--
		}
	case pg.Token_IDENT, pg.Token_UIDENT, dot:
	default:
		g.operators++
	}
}

// checkDepth refuses tokens whose tree could be too tall. Its estimate errs
// high: any keyword or symbol that it doesn't know counts as a level.
func checkDepth(tokens []token) error {
	stack := make(groups, 1, 8)
	for i, t := range tokens {
		// After a dot, even AND or END is just a name.
		if t.isConstant() || t.keyword && i > 0 && tokens[i-1].kind == dot {
			continue
		}
		if stack.add(t.kind); len(stack) > maxHeight {
			return errTooDeep
		}
	}
	for len(stack) > 1 {
		stack.close()
	}
	if height := stack.top().height(); height > maxHeight || height*len(tokens) > maxWork {
		return errTooDeep
	}
	return nil
}
