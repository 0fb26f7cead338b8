# The ledger's image. Build it in an unpacked release archive for Linux, which
# holds the command, statically linked:
#
#   docker build -f deploy/ledger/Dockerfile -t registry.example.com/penstock-ledger:1 .
#
# The base has no shell, and has the CA roots for Valkey, SMTP and webhooks.
FROM gcr.io/distroless/static-debian12:nonroot
COPY penstock /usr/local/bin/penstock
# The counts are kept here, unless --data or --valkey says otherwise.
WORKDIR /home/nonroot
EXPOSE 9750
ENTRYPOINT ["/usr/local/bin/penstock", "ledger", "--listen", ":9750"]
