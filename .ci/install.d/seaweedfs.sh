# shellcheck shell=bash
# moto checks no signature, so skill-s3 is also tested on SeaweedFS.
need_conda weed seaweedfs
