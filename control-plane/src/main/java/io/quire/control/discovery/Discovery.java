package io.quire.control.discovery;

import io.quire.control.inspect.SchemaLoader;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.TableStatus;
import io.quire.router.config.Database;
import io.quire.router.config.GivenUrl;
import io.quire.router.config.MapException;
import io.quire.router.config.MapReader;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnections;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes a map for the families of tables that some URLs lead to. Calls block. */
public final class Discovery {
  static final int UNREACHABLE = 1429;

  private static final Comparator<Place> BY_NAME =
      Comparator.<Place, String>comparing(place -> NumberedName.of(place.name()).pattern())
          .thenComparing(place -> NumberedName.of(place.name()), NumberedName.BY_NUMBERS);

  private final AdminConnections connections;
  private final Consumer<String> progress;

  public Discovery(AdminConnections connections, Consumer<String> progress) {
    this.connections = connections;
    this.progress = progress;
  }

  /** The map's text, or nothing if no family was found. Without a home, it picks one. */
  public Optional<String> map(List<GivenUrl> urls, @Nullable GivenUrl givenHome)
      throws IOException {
    Places finder = new Places(connections);
    List<Place> places =
        urls.stream().flatMap(url -> finder.at(url).stream()).distinct().sorted(BY_NAME).toList();
    List<Family> families = Family.among(places);
    progress.accept(
        "Found %d families of tables in %d databases.".formatted(families.size(), places.size()));
    if (families.isEmpty()) {
      return Optional.empty();
    }
    Set<Database> used =
        families.stream()
            .flatMap(family -> family.members().stream())
            .map(member -> member.place().database())
            .collect(Collectors.toSet());
    List<Place> shards = places.stream().filter(place -> used.contains(place.database())).toList();
    Place home = givenHome != null ? finder.at(givenHome).get(0) : likeliestHome(places, shards);
    List<String> remarks = new ArrayList<>(finder.remarks());
    remarks.add(
        "Clients see home, and Quire keeps an empty stub of each table there."
            + (givenHome == null ? " It is a guess; init takes --home URL." : ""));
    if (shards.contains(home)) {
      remarks.add(
          "It is also a shard, so serve --read-only needs another: an empty database will do.");
    }
    Place written =
        givenHome == null
            ? home
            : new Place(givenHome, givenHome.database(), true, home.tables(), home.isHome());
    MapText text = new MapText(written, shards, remarks);
    Set<String> taken = new HashSet<>();
    home.tables().forEach(table -> taken.add(table.toLowerCase(Locale.ROOT)));
    List<Entry> entries = new ArrayList<>();
    for (Family family : families) {
      progress.accept(
          "Sampling %d tables named like %s."
              .formatted(family.members().size(), family.members().get(0)));
      entries.add(accepted(named(family, taken), text));
    }
    return Optional.of(text.with(entries));
  }

  /** An earlier home, a database that the user named, or {@code shop} beside {@code shop_0}. */
  private static Place likeliestHome(List<Place> places, List<Place> shards) {
    List<Place> others = places.stream().filter(place -> !shards.contains(place)).toList();
    Predicate<Place> isStem =
        place ->
            shards.stream()
                .anyMatch(shard -> NumberedName.of(shard.name()).stem().equals(place.name()));
    return Stream.of(
            others.stream().filter(Place::named),
            others.stream().filter(isStem),
            places.stream().filter(Place::isHome))
        .flatMap(each -> each)
        .findFirst()
        .orElse(shards.get(0));
  }

  /** A logical table cannot have the name of a real one in home. */
  private Entry named(Family family, Set<String> taken) {
    String name = family.stem();
    for (int attempt = 1; !taken.add(name.toLowerCase(Locale.ROOT)); attempt++) {
      name = family.stem() + "_all" + (attempt == 1 ? "" : "_" + attempt);
    }
    Entry entry = Inference.of(name, family, connections);
    return name.equals(family.stem())
        ? entry
        : entry.noting("The name " + family.stem() + " is taken, in home or above.");
  }

  /** Holds the entry against the servers as {@code check} will, which also samples other rows. */
  private Entry accepted(Entry entry, MapText text) throws IOException {
    String refusal = entry.leftOut() ? null : refusal(entry, text);
    if (refusal == null) {
      return entry;
    }
    return entry.proof() != null
        ? accepted(
            entry.asUnion("Yet a second look refuses that, so this is a union: " + refusal), text)
        : entry.omitted("Left out, since Quire cannot serve it: " + refusal);
  }

  private @Nullable String refusal(Entry entry, MapText text) throws IOException {
    Path file = Files.createTempFile("quire-init", ".yaml");
    try (AdminConnections own = connections.another()) {
      Files.writeString(file, text.with(List.of(entry)));
      ShardMap map = MapReader.read(file, text.environment());
      TableStatus finding = SchemaLoader.of(map, own).examine(map.tables().values()).get(0);
      return finding.table() != null
          ? null
          : Objects.requireNonNullElse(finding.obstacle(), "A map cannot spell these names.");
    } catch (MapException refused) {
      return String.valueOf(refused.getMessage())
          .replaceFirst(Pattern.quote(file.toString()) + "[^:]*: ", "");
    } catch (SqlError failure) {
      if (failure.code() == UNREACHABLE) {
        throw failure;
      }
      // A grant that home lacks is no flaw of the map, and check says which it is.
      progress.accept("Could not test the entry " + entry.name() + ": " + failure.getMessage());
      return null;
    } finally {
      Files.deleteIfExists(file);
    }
  }
}
