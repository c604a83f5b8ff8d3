package mesh

import (
	"reflect"

	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"tailscale.com/tsnet"
	"tailscale.com/wgengine/netstack"
)

// abortConnections resets what is left in a node's TCP stack, connections that were closed lately included.
// tsnet's Close does that only after it has stopped sending, and hangs for good once 512 resets are queued.
func abortConnections(server *tsnet.Server) {
	// tsnet offers no other way to the stack.
	field := reflect.ValueOf(server.Sys().Netstack.Get().(*netstack.Impl)).Elem().FieldByName("ipstack")
	if !field.IsValid() || field.Type() != reflect.TypeFor[*stack.Stack]() {
		return
	}
	for _, endpoint := range (*stack.Stack)(field.UnsafePointer()).RegisteredEndpoints() {
		endpoint.Abort()
	}
}
