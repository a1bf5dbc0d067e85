package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"github.com/monosql/monosql/internal/server"
)

const passwordVariable = "MONOSQL_PASSWORD"

// serveCommand is what the flags of serve ask for.
type serveCommand struct {
	dsn, address, monitor             string
	accounts, certificate, key, level string
	config                            server.Config
}

func init() {
	var s serveCommand
	command := &cobra.Command{
		Use:   "serve --dsn DSN",
		Short: "Serve MySQL's protocol to any client",
		Long: "Serve MySQL's protocol to any client.\n" +
			"The password of root is " + passwordVariable + ". If that is not set, one is made up and printed.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			if err := s.configure(cmd.ErrOrStderr()); err != nil {
				return err
			}
			return withTarget(s.dsn, func(t target) error { return s.run(ctx, t, cmd.OutOrStdout()) })
		},
	}
	flags, limits, defaults := command.Flags(), &s.config.Limits, server.DefaultLimits
	flags.StringVar(&s.dsn, "dsn", "", "the data to serve, such as monosql://us-east-1/shop")
	flags.StringVar(&s.address, "listen", "127.0.0.1:3306", "address to listen on; port 0 picks a free one")
	flags.StringVar(&s.accounts, "accounts", "", "JSON file of accounts besides root")
	flags.StringVar(&s.certificate, "tls-cert", "", "PEM file of the certificate chain; clients must then use TLS")
	flags.StringVar(&s.key, "tls-key", "", "PEM file of the certificate's key")
	flags.BoolVar(&s.config.AllowPlaintext, "allow-plaintext", false, "accept clients without TLS, on any address")
	flags.BoolVar(&s.config.LocalInfile, "local-infile", false, "allow LOAD DATA LOCAL, for which the client sends the file")
	flags.IntVar(&limits.Connections, "max-connections", defaults.Connections, "most clients at once")
	flags.IntVar(&limits.Packet, "max-packet", defaults.Packet, "most bytes in a command")
	flags.Var((*byteSize)(&limits.Memory), "max-memory", "most memory for the process, such as 2GiB (default: 90% of a container's limit, or half of the machine's)")
	flags.DurationVar(&limits.Idle, "idle-timeout", defaults.Idle, "longest wait for a command")
	flags.DurationVar(&limits.Stall, "stall-timeout", defaults.Stall, "time to log in, or to send or take 64 KiB")
	flags.DurationVar(&limits.Grace, "grace", defaults.Grace, "time for statements and transactions to end when the server stops")
	flags.StringVar(&s.monitor, "http", "", "address for /healthz and /metrics (default: none)")
	flags.StringVar(&s.level, "log-level", "info", "debug, info, warn or error; debug logs every statement, without its values")
	cobra.CheckErr(command.MarkFlagRequired("dsn"))
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	root.AddCommand(command)
}

// configure completes s.config from the files and the environment.
func (s *serveCommand) configure(log io.Writer) (err error) {
	var level slog.Level
	if level.UnmarshalText([]byte(s.level)) != nil {
		return fmt.Errorf("--log-level must be debug, info, warn or error, not %q", s.level)
	}
	s.config.Log = slog.New(slog.NewJSONHandler(log, &slog.HandlerOptions{Level: level}))
	if limits := &s.config.Limits; limits.Memory == 0 {
		limits.Memory = defaultMemory(memlimit.FromCgroup, memlimit.FromSystem)
	}
	s.config.RootPassword = os.Getenv(passwordVariable)
	if s.config.RootPassword == "" {
		s.config.RootPassword = rand.Text()
	}
	if s.certificate != "" {
		pair, err := tls.LoadX509KeyPair(s.certificate, s.key)
		if err != nil {
			return fmt.Errorf("reading --tls-cert and --tls-key: %w", err)
		}
		s.config.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	if s.accounts != "" {
		s.config.Accounts, err = server.ReadAccounts(s.accounts)
	}
	return err
}

func (s *serveCommand) run(ctx context.Context, t target, out io.Writer) error {
	address, err := net.ResolveTCPAddr("tcp", s.address)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	if err := s.config.CheckAddress(address); err != nil {
		return err
	}
	srv, err := server.New(t.pool, s.config)
	if err != nil {
		return err
	}
	limitGoMemory(srv)
	if err := t.pool.Ping(ctx); err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	defer listener.Close()

	banner := t.location() + "\n"
	if os.Getenv(passwordVariable) == "" {
		banner += fmt.Sprintf("The password of root is %s until this server stops. Set %s to choose one.\n", s.config.RootPassword, passwordVariable)
	}
	if s.monitor != "" {
		const timeout = 10 * time.Second
		socket, err := new(net.ListenConfig).Listen(ctx, "tcp", s.monitor)
		if err != nil {
			return fmt.Errorf("--http: %w", err)
		}
		monitor := &http.Server{Handler: srv.Monitor(), ReadTimeout: timeout, WriteTimeout: timeout}
		defer monitor.Close()
		go func() {
			if err := monitor.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
				s.config.Log.Error("health and metrics have stopped", "error", err)
			}
		}()
		banner += fmt.Sprintf("Health and metrics are on http://%s\n", socket.Addr())
	}
	if _, err := fmt.Fprintf(out, "%sListening on %s\n", banner, listener.Addr()); err != nil {
		return err
	}
	return srv.Serve(ctx, listener)
}
