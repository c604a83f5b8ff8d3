// Package tcpstack reaches into the TCP stack of a tsnet node, for daemons and for the sandbox's plain devices.
package tcpstack

import (
	"reflect"

	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"tailscale.com/tsnet"
	"tailscale.com/wgengine/netstack"
)

// Of returns a node's own TCP stack, to which tsnet offers no other way. It is nil if tsnet has moved it.
func Of(server *tsnet.Server) *stack.Stack {
	field := reflect.ValueOf(server.Sys().Netstack.Get().(*netstack.Impl)).Elem().FieldByName("ipstack")
	if !field.IsValid() || field.Type() != reflect.TypeFor[*stack.Stack]() {
		return nil
	}
	return (*stack.Stack)(field.UnsafePointer())
}

// AbortConnections resets what is left in a node's TCP stack, connections that were closed lately included.
// tsnet's Close does that only after it has stopped sending, and hangs for good once 512 resets are queued.
func AbortConnections(server *tsnet.Server) {
	if s := Of(server); s != nil {
		for _, endpoint := range s.RegisteredEndpoints() {
			endpoint.Abort()
		}
	}
}
