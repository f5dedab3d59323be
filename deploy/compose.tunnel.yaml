# Opens PostgreSQL and Redis on the server's loopback only, for a worker that comes in through SSH.
services:
  postgres:
    ports: ["127.0.0.1:5432:5432"]
  redis:
    ports: ["127.0.0.1:6379:6379"]
