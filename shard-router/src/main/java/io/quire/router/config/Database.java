package io.quire.router.config;

/**
 * Home or one shard.
 *
 * @param label the shard's name in the map, or {@code home}
 * @param name the database's name on its server
 * @param line where the map declares it
 */
public record Database(String label, Server server, String name, SourceLocation line) {
  /** Whether both name one database, as a shard and home may. */
  public boolean isSameAs(Database other) {
    return name.equals(other.name) && server.endpoint().equals(other.server.endpoint());
  }
}
