package main

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
	psutil "github.com/shirou/gopsutil/v4/process"

	"github.com/crowdstream/crowdstream/internal/harness"
)

// redisServer serves one run, so that its resident size owes nothing to an earlier one.
type redisServer struct {
	*harness.Process
	client *redis.Client
	dir    string
}

// startRedis uses the settings of docker-compose.yml.
func (b *bench) startRedis(ctx context.Context) (*redisServer, error) {
	address, err := harness.FreeAddress()
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	dir, err := os.MkdirTemp(b.dir, "redis")
	if err != nil {
		return nil, err
	}
	p, err := harness.Start(exec.CommandContext(ctx, b.RedisServer, "--bind", host, "--port", port, "--dir", dir,
		"--appendonly", "yes", "--save", "", "--maxmemory-policy", "noeviction",
		"--rdbcompression", "no", "--auto-aof-rewrite-percentage", "300"))
	if err != nil {
		return nil, err
	}
	r := &redisServer{p, redis.NewClient(&redis.Options{Addr: address, ReadTimeout: b.Timeout}), dir}
	return r, harness.Poll(ctx, func() (bool, error) {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil, p.Alive()
	})
}

func (r *redisServer) close(ctx context.Context) error {
	return errors.Join(r.client.Close(), r.Stop(ctx), os.RemoveAll(r.dir))
}

// cpuSeconds includes the children that rewrite the log, once they have ended.
func (r *redisServer) cpuSeconds(ctx context.Context) (total float64, err error) {
	info, err := r.client.InfoMap(ctx, "cpu").Result()
	if err != nil {
		return 0, err
	}
	for _, field := range []string{"sys", "user", "sys_children", "user_children"} {
		seconds, err := strconv.ParseFloat(info["CPU"]["used_cpu_"+field], 64)
		if err != nil {
			return 0, err
		}
		total += seconds
	}
	return total, nil
}

// brokerCPU finds the brokers by the pid files of scripts/services.sh.
func (b *bench) brokerCPU() (total float64, err error) {
	files, err := filepath.Glob(filepath.Join(b.ServicesDir, "kafka?", "pid"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return 0, err
		}
		pid, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 32)
		if err != nil {
			return 0, err
		}
		times, err := (&psutil.Process{Pid: int32(pid)}).Times()
		if err != nil {
			return 0, err
		}
		total += times.User + times.System
	}
	return total, err
}

// cpuSeconds is user and system time.
type cpuSeconds struct{ process, redis, kafka float64 }

func (c cpuSeconds) minus(earlier cpuSeconds) cpuSeconds {
	return cpuSeconds{c.process - earlier.process, c.redis - earlier.redis, c.kafka - earlier.kafka}
}

// cpu returns the time used so far by a system's processes and by the servers.
func (b *bench) cpu(ctx context.Context, members []*harness.Process) (used cpuSeconds, err error) {
	for _, member := range members {
		seconds, err := member.CPUSeconds()
		if err != nil {
			return used, err
		}
		used.process += seconds
	}
	if used.redis, err = b.redis.cpuSeconds(ctx); err != nil {
		return used, err
	}
	used.kafka, err = b.brokerCPU()
	return used, err
}
