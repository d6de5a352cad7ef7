package syntax

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Children calls visit for each message directly below parent, in no set order.
// It goes by reflection, so no field of any kind of node can be overlooked.
func Children(parent proto.Message, visit func(proto.Message)) {
	// The commonest nodes are reached without reflection.
	if node, ok := parent.(*pg.Node); ok {
		switch leaf := node.GetNode().(type) {
		case *pg.Node_AConst, *pg.Node_String_, *pg.Node_ParamRef:
			return
		case *pg.Node_ColumnRef:
			visit(leaf.ColumnRef)
			return
		case *pg.Node_ResTarget:
			visit(leaf.ResTarget)
			return
		case *pg.Node_RangeVar:
			visit(leaf.RangeVar)
			return
		}
	}
	parent.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			list := value.List()
			for i := range list.Len() {
				visit(list.Get(i).Message().Interface())
			}
		default:
			visit(value.Message().Interface())
		}
		return true
	})
}
