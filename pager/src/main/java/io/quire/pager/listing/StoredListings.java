package io.quire.pager.listing;

import static io.quire.router.metadata.MetadataTable.LISTINGS;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.config.ListingRule;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.NamedLock;
import io.quire.router.metadata.OwnNames;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** What home holds of listings, for the commands and for a gateway that starts. It blocks. */
public record StoredListings(ShardMap map, AdminConnection home) {
  /** Refuses a map in which a listing's query is none, or its name is that of a user's table. */
  public void check(ServerFacts facts) {
    for (ListingRule rule : map.listings().values()) {
      try {
        StoredOrder.of(new Listing(rule).boundedQuery(facts));
      } catch (SqlError error) {
        throw rule.line().refuse(error.getMessage() + ".", "Give one SELECT that only reads.");
      }
      if (new Dictionary(home).has(rule.name()) && !isListing(rule.name())) {
        throw rule.line()
            .refuse(
                "Home has a table or view " + rule.name() + " that is no listing.",
                "Give the listing another name.");
      }
    }
  }

  /** What {@code check} says of each listing. */
  public List<String> describe() {
    List<String> lines = new ArrayList<>();
    for (ListingRule rule : map.listings().values()) {
      lines.add(
          rule.name()
              + (columns(rule.name()).contains(new Listing(rule).position())
                  ? ": a listing, with a result of its query."
                  : ": a listing. serve would run its query, and store the result under this name in home."));
    }
    recorded().stream()
        .filter(name -> !map.listings().containsKey(name) && isListing(name))
        .map(
            name ->
                name
                    + ": a listing that the map no longer has. Drop the table, since nothing refreshes it.")
        .forEach(lines::add);
    return lines;
  }

  /** Removes every listing, also those that have left the map. */
  public void uninstall(Consumer<String> report) {
    Stream.concat(map.listings().keySet().stream(), recorded().stream())
        .distinct()
        .forEach(name -> uninstall(name, report));
  }

  /** Waits for a refresh that is under way. A user's table of that name stays. */
  public void uninstall(String name, Consumer<String> report) {
    NamedLock.Held lock =
        Listing.lock(name)
            .acquire(
                home,
                AdminConnection.LOCK_WAIT_SECONDS,
                () -> Errors.busy("Listing '" + name + "' is being refreshed"));
    try (lock) {
      new Dictionary(home)
          .tablesStartingWith(Listing.draftPrefix(name))
          .forEach(draft -> home.execute("DROP TABLE IF EXISTS " + SqlBuilder.quoted(draft)));
      if (isListing(name)) {
        home.execute("DROP TABLE " + SqlBuilder.quoted(name));
        report.accept("Removed the listing " + name + ".");
      }
      MetadataStore store = new MetadataStore(home);
      store.remove(LISTINGS, name);
      store.dropIfEmpty(LISTINGS);
    }
  }

  private List<String> recorded() {
    return new MetadataStore(home)
        .rows(LISTINGS, "SELECT listing_name FROM " + LISTINGS).stream()
            .map(row -> row.text(0))
            .toList();
  }

  private boolean isListing(String table) {
    return columns(table).stream().anyMatch(OwnNames::isListingPosition);
  }

  private List<String> columns(String table) {
    return new Dictionary(home).columnNames(table);
  }
}
