// An echo over go-plugin's net/rpc: the host and, started again with an argument, its plugin.
package main

import (
	"fmt"
	"net/rpc"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	hclog "github.com/hashicorp/go-hclog"
	plugin "github.com/hashicorp/go-plugin"
)

type Echo struct{}

func (Echo) Echo(text string, reply *string) error { *reply = text; return nil }

type echoPlugin struct{}

func (echoPlugin) Server(*plugin.MuxBroker) (interface{}, error) { return Echo{}, nil }

func (echoPlugin) Client(_ *plugin.MuxBroker, client *rpc.Client) (interface{}, error) {
	return client, nil
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	handshake := plugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "BENCH", MagicCookieValue: "echo"}
	plugins := map[string]plugin.Plugin{"echo": echoPlugin{}}
	if len(os.Args) > 1 {
		plugin.Serve(&plugin.ServeConfig{HandshakeConfig: handshake, Plugins: plugins})
		return
	}
	host := plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig: handshake, Plugins: plugins, Cmd: exec.Command(os.Args[0], "plugin"), Logger: hclog.NewNullLogger(),
	})
	defer host.Kill()
	link, err := host.Client()
	must(err)
	client, err := link.Dispense("echo")
	must(err)

	var calls, over int64
	text := strings.Repeat("x", 64)
	for i := 0; i < 64; i++ {
		go func() {
			for reply := ""; ; {
				err := client.(*rpc.Client).Call("Plugin.Echo", text, &reply)
				if atomic.LoadInt64(&over) == 1 {
					return
				}
				must(err)
				atomic.AddInt64(&calls, 1)
			}
		}()
	}
	time.Sleep(300 * time.Millisecond)
	before, since := atomic.LoadInt64(&calls), time.Now()
	time.Sleep(time.Second)
	fmt.Println(float64(atomic.LoadInt64(&calls)-before) / time.Since(since).Seconds())
	atomic.StoreInt64(&over, 1)
}
