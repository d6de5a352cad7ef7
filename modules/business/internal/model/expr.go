package model

// An Expr is a checked expression of a manifest. It is safe for concurrent use.
type Expr struct {
	// Source is its text, by which an upgrade sees that it changed.
	Source string

	// Literal is the value of a Constant, and otherwise nil.
	Literal any

	// Clock says that it names today() or now(), and Lines that it reads the lines.
	Clock, Lines bool

	reads []*Field
	eval  func(Env) (any, error)
}

// NewExpr wraps eval, which must read no field beyond reads.
func NewExpr(reads []*Field, eval func(Env) (any, error)) *Expr {
	return &Expr{reads: reads, eval: eval}
}

// Constant always gives v, a Record value.
func Constant(v any) *Expr {
	return &Expr{Literal: v, eval: func(Env) (any, error) { return v, nil }}
}

// Eval gives a Record value that suits the field it is meant for, or nil. An
// error of Env.Ref comes back as it is. Any other is a predicate, such as "is
// too large", that repeats no value.
func (e *Expr) Eval(env Env) (any, error) { return e.eval(env) }

// True evaluates a condition. An empty value is false.
func (e *Expr) True(env Env) (bool, error) {
	v, err := e.eval(env)
	return v == true, err
}

// Reads lists the fields that it reads: of the record, its lines and the
// records that it follows refs to.
func (e *Expr) Reads() []*Field { return e.reads }
