package io.quire.router.config;

/** A real table on a shard. */
public record PhysicalTable(Database database, String name) {
  public Server server() {
    return database.server();
  }

  /** The name as the map writes it, such as {@code s0.orders_3}. */
  @Override
  public String toString() {
    return database.label() + "." + name;
  }
}
