// Runs the OpenTelemetry Collector's OTLP/HTTP receiver on the address os.Args[1], and prints one line per request:
// mode, arrival time and JSON. Each line on stdin sets the consumer's mode: accept, refuse (permanent error),
// throttle (retry after 2 s) or hang. The optional os.Args[2] is JSON with further settings of the HTTP server.
// Log records are always accepted, and printed with the mode "logs".
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
)

var mode atomic.Value

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func consume(ctx context.Context, metrics pmetric.Metrics) error {
	currentMode := mode.Load()
	fmt.Printf("%s %d %s\n", currentMode, time.Now().UnixNano(), must((&pmetric.JSONMarshaler{}).MarshalMetrics(metrics)))
	switch currentMode {
	case "refuse":
		return consumererror.NewPermanent(errors.New("refused by the test"))
	case "throttle":
		delay := &errdetails.RetryInfo{RetryDelay: durationpb.New(2 * time.Second)}
		return must(status.New(codes.ResourceExhausted, "throttled by the test").WithDetails(delay)).Err()
	case "hang":
		<-ctx.Done()
	}
	return nil
}

func consumeLogs(_ context.Context, logs plog.Logs) error {
	fmt.Printf("logs %d %s\n", time.Now().UnixNano(), must((&plog.JSONMarshaler{}).MarshalLogs(logs)))
	return nil
}

func main() {
	mode.Store("accept")
	factory := otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig()
	httpSettings := map[string]any{"endpoint": os.Args[1]}
	if len(os.Args) > 2 {
		must(0, json.Unmarshal([]byte(os.Args[2]), &httpSettings))
	}
	settings := map[string]any{"protocols": map[string]any{"http": httpSettings}}
	must(0, confmap.NewFromStringMap(settings).Unmarshal(config))
	receiverSettings := receiver.Settings{ID: component.NewID(factory.Type()), TelemetrySettings: componenttest.NewNopTelemetrySettings()}
	server := must(factory.CreateMetrics(context.Background(), receiverSettings, config, must(consumer.NewMetrics(consume))))
	must(factory.CreateLogs(context.Background(), receiverSettings, config, must(consumer.NewLogs(consumeLogs))))
	must(0, server.Start(context.Background(), componenttest.NewNopHost()))
	fmt.Println("READY")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		mode.Store(lines.Text())
		fmt.Println("MODE", lines.Text())
	}
}
