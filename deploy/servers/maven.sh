# shellcheck shell=bash disable=SC2154
# Downloads from Maven Central into the cache. Sourced by deploy/stack.

maven() {
  quietly mvn --batch-mode "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:$1" "${@:2}"
}

# fetch_jars FOLDER GROUP:ARTIFACT:VERSION...: the jars and all that they need to run.
fetch_jars() {
  local folder=$1 coordinates group artifact version
  mkdir -p "$folder"
  {
    echo '<project><modelVersion>4.0.0</modelVersion>'
    echo '<groupId>opfeed</groupId><artifactId>stack</artifactId><version>1</version><dependencies>'
    for coordinates in "${@:2}"; do
      IFS=: read -r group artifact version <<<"$coordinates"
      echo "<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId>"
      echo "<version>$version</version></dependency>"
    done
    echo '</dependencies></project>'
  } >"$folder/pom.xml"
  maven copy-dependencies -f "$folder/pom.xml" -DincludeScope=runtime -DoutputDirectory="$folder"
  rm -rf "$folder/pom.xml" "$folder/target"
}

# fetch_zip FOLDER GROUP:ARTIFACT:VERSION: what the archive's one top folder holds.
fetch_zip() {
  (cd "$1" && maven copy -Dartifact="$2:zip" -DoutputDirectory="$1/zip")
  unzip -q "$1"/zip/*.zip -d "$1/zip/open"
  mv "$1"/zip/open/*/* "$1"
  rm -rf "$1/zip"
}

# install_once NAME FUNCTION: FUNCTION fills a folder, which becomes $cache/NAME only when whole.
install_once() {
  mkdir -p "$cache"
  (
    flock 8
    [[ ! -d $cache/$1 ]] || exit 0
    say "Downloading $1 into $cache"
    rm -rf "${cache:?}/$1.part"
    mkdir "$cache/$1.part"
    "$2" "$cache/$1.part"
    chmod -R a+rX "$cache/$1.part"
    mv "$cache/$1.part" "$cache/$1"
  ) 8>"$cache/lock"
}
