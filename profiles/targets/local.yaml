title: this machine
kind: cpu
