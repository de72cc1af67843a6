#!/bin/sh
# Makes the certificates in this folder, in the forms that people give to Redis. Their keys protect
# nothing. It needs OpenSSL 3.0 or 3.1, whose `x509 -req` still makes version 1 certificates.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
echo 'basicConstraints=CA:TRUE' >"$scratch/authority"
echo 'extendedKeyUsage=serverAuth' >"$scratch/server-only"

# issue NAME CURVE ISSUER [OPTION...] writes the certificate and its key to NAME.pem.
issue() {
    name=$1 curve=$2 issuer=$3
    shift 3
    openssl req -new -noenc -newkey ec -pkeyopt "ec_paramgen_curve:$curve" -subj "/CN=$name" \
        -keyout "$scratch/key" -out "$scratch/request"
    openssl x509 -req -in "$scratch/request" -CA "$issuer.pem" -CAkey "$issuer.pem" -days 36500 \
        -set_serial "0x$(openssl rand -hex 8)" "$@" | cat - "$scratch/key" >"$name.pem"
}

for name in root self-signed; do
    openssl req -x509 -noenc -newkey rsa:2048 -subj "/CN=$name" -days 36500 -keyout - >"$name.pem"
done
issue version-1 P-256 root
issue p-521 P-521 root
issue sha-1 P-256 root -sha1
issue expired P-256 root -days -1
issue server-only P-256 root -extfile "$scratch/server-only"
issue intermediate P-384 root -extfile "$scratch/authority"
issue leaf P-256 intermediate
issue forged P-256 version-1
openssl x509 -in version-1.pem >>forged.pem
for name in root intermediate; do openssl x509 -in "$name.pem"; done >bundle.pem
openssl x509 -in root.pem -trustout -addtrust serverAuth -addtrust clientAuth >trusted.pem
openssl x509 -in root.pem -trustout -addreject clientAuth >rejected.pem
openssl pkey -in self-signed.pem -aes256 -passout pass:secret >encrypted.pem
openssl pkey -in self-signed.pem -aes256 -passout pass:secret -traditional >encrypted-older.pem
