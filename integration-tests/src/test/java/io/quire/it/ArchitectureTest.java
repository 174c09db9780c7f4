package io.quire.it;

import static com.tngtech.archunit.core.domain.JavaCall.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;

/** The structure of the main code of all modules. */
class ArchitectureTest {
  private static final JavaClasses MAIN =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("io.quire");

  @Test
  void packagesFormNoCycle() {
    slices().matching("io.quire.(**)").should().beFreeOfCycles().check(MAIN);
  }

  @Test
  void modulesDependOnlyOnThoseBelowThem() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .ensureAllClassesAreContainedInArchitecture()
        .layer("protocol")
        .definedBy("io.quire.protocol..")
        .layer("router")
        .definedBy("io.quire.router..")
        .layer("control")
        .definedBy("io.quire.control..")
        .layer("counter")
        .definedBy("io.quire.counter..")
        .layer("pager")
        .definedBy("io.quire.pager..")
        .layer("gateway")
        .definedBy("io.quire.gateway..")
        .layer("bench")
        .definedBy("io.quire.bench..")
        .whereLayer("protocol")
        .mayNotAccessAnyLayer()
        .whereLayer("router")
        .mayOnlyAccessLayers("protocol")
        .whereLayer("control")
        .mayOnlyAccessLayers("protocol", "router")
        .whereLayer("counter")
        .mayOnlyAccessLayers("protocol", "router", "control")
        .whereLayer("pager")
        .mayOnlyAccessLayers("protocol", "router", "control", "counter")
        .whereLayer("gateway")
        .mayOnlyAccessLayers("protocol", "router", "control", "counter", "pager")
        .check(MAIN);
  }

  @Test
  void theMySqlLibraryConnectsOnlyBehindItsGuard() {
    noClasses()
        .should()
        .callMethodWhere(
            target(nameMatching("connect|pool|client"))
                .and(
                    target(
                        owner(resideInAnyPackage("io.vertx.mysqlclient", "io.vertx.sqlclient")))))
        .check(MAIN);
  }

  @Test
  void namesSayWhatThingsDo() {
    noClasses()
        .should()
        .resideInAnyPackage("..util..", "..utils..", "..common..", "..impl..")
        .orShould()
        .haveNameMatching(".*(Manager|Helper|Utils?|Impl)")
        .check(MAIN);
  }

  @Test
  void everyPackageHasAPackageInfoThatMarksItsNullness() {
    assertThat(MAIN.stream().map(JavaClass::getPackage).distinct())
        .isNotEmpty()
        .allMatch(each -> each.isAnnotatedWith(NullMarked.class), "has a @NullMarked package-info");
  }
}
