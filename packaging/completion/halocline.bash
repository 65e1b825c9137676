# shellcheck shell=bash
eval "$(halocline completion bash)"
