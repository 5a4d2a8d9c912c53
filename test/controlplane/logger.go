package controlplane

import (
	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// controller-runtime prints a stack trace if it logs more than 30 seconds after the program's start and
// has no logger. Starting a control plane makes it log, so every program that can start one gets a logger here.
func init() { ctrllog.SetLogger(logr.Discard()) } //nolint:gochecknoinits // SetLogger is not safe once tests run in parallel.
