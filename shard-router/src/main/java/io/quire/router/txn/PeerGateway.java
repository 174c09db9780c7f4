package io.quire.router.txn;

import io.quire.router.config.ShardMap;
import io.quire.router.xa.XaParticipants;
import java.util.EnumSet;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Another gateway in home's registry, or this one under an earlier map.
 *
 * @param instance its key in the registry
 * @param number the upper bits of its connection ids
 * @param tableLocks what it says of LOCK TABLES
 */
public record PeerGateway(long instance, int number, Set<Role> roles, String tableLocks) {
  /** What the others must know of a gateway. Its bits are a stored format. */
  public enum Role {
    /** Every gateway has it. Those of format 1 had no roles, and knew of none. */
    MEMBER,
    WRITES,
    /** It may commit across servers. */
    SPANS_SERVERS,
    /** Its reads of several servers have commits wait for them. */
    ORDERS_READS,
    /** Its commits across servers change the sums of their commit records. */
    KEEPS_SUMS;

    /** A read-only gateway slows the writers only if its map puts it in their cluster. */
    public static Set<Role> of(ShardMap map) {
      Set<Role> roles = EnumSet.of(MEMBER);
      if (!map.readOnly()) {
        roles.add(WRITES);
        if (map.transactions().allowsCrossServerWrites()) {
          roles.add(SPANS_SERVERS);
          if (XaParticipants.keepsSums(map)) {
            roles.add(KEEPS_SUMS);
          }
        }
      }
      if (map.transactions().checksSnapshots() && (!map.readOnly() || map.cluster() != null)) {
        roles.add(ORDERS_READS);
      }
      return roles;
    }

    public static long encode(Set<Role> roles) {
      return roles.stream().mapToLong(Role::bit).sum();
    }

    public static Set<Role> decode(long bits) {
      return Stream.of(values())
          .filter(role -> (bits & role.bit()) != 0)
          .collect(Collectors.toUnmodifiableSet());
    }

    private long bit() {
      return switch (this) {
        case MEMBER -> 1;
        case WRITES -> 2;
        case SPANS_SERVERS -> 4;
        case ORDERS_READS -> 8;
        case KEEPS_SUMS -> 16;
      };
    }
  }

  public boolean has(Role role) {
    return roles.contains(role);
  }
}
