# fmt (headers, for the library), nlohmann_json (headers, for capgraph-run) and Catch2 (tests). Each
# is taken from the system if that is new enough, else from conda-forge if that is allowed and a conda tool is on PATH, else from GitHub.

include(FetchContent)
set(CAPGRAPH_DEPS_DIR "${PROJECT_BINARY_DIR}/deps" CACHE PATH "Where conda-forge packages go")
option(CAPGRAPH_USE_CONDA "Install missing dependencies with micromamba, mamba or conda"
       ${PROJECT_IS_TOP_LEVEL})

macro(capgraph_find_package name version conda_package)
  find_package(${name} ${version} CONFIG QUIET)
  if(NOT ${name}_FOUND)
    if(CAPGRAPH_USE_CONDA)
      find_program(CAPGRAPH_CONDA NAMES micromamba mamba conda)
    endif()
    set(prefix "${CAPGRAPH_DEPS_DIR}/${name}")
    if(CAPGRAPH_USE_CONDA AND CAPGRAPH_CONDA AND NOT EXISTS "${prefix}/include")
      message(STATUS "capgraph: installing ${conda_package} from conda-forge")
      execute_process(COMMAND "${CAPGRAPH_CONDA}" create --yes --quiet --no-deps --prefix "${prefix}"
                              --override-channels --channel conda-forge ${conda_package})
    endif()
    find_package(${name} ${version} CONFIG QUIET PATHS "${prefix}" NO_DEFAULT_PATH)
  endif()
endmacro()

if(NOT TARGET fmt::fmt-header-only)
  capgraph_find_package(fmt 9.1 fmt=10.2.1)
endif()
if(TARGET fmt::fmt-header-only)
  set(capgraph_fmt_headers "$<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>")
else()
  # Only the headers are wanted, so the subdirectory named is one without a CMakeLists.txt.
  FetchContent_Declare(capgraph_fmt GIT_REPOSITORY https://github.com/fmtlib/fmt.git
                       GIT_TAG 10.2.1 GIT_SHALLOW ON SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(capgraph_fmt)
  set(capgraph_fmt_headers "${capgraph_fmt_SOURCE_DIR}/include")
endif()

if(CAPGRAPH_BUILD_LAYER AND NOT TARGET nlohmann_json::nlohmann_json)
  capgraph_find_package(nlohmann_json 3.10 nlohmann_json=3.12.0)
endif()
if(TARGET nlohmann_json::nlohmann_json)
  set(capgraph_json_headers "$<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>")
elseif(CAPGRAPH_BUILD_LAYER)
  # It is downloaded when capgraph-run is built, which a project that only links the library never does.
  include(ExternalProject)
  ExternalProject_Add(capgraph_json GIT_REPOSITORY https://github.com/nlohmann/json.git GIT_TAG v3.12.0
                      GIT_SHALLOW ON SOURCE_DIR "${PROJECT_BINARY_DIR}/json" UPDATE_COMMAND ""
                      CONFIGURE_COMMAND "" BUILD_COMMAND "" INSTALL_COMMAND "" EXCLUDE_FROM_ALL ON)
  set(capgraph_json_headers "${PROJECT_BINARY_DIR}/json/include")
endif()

if(CAPGRAPH_BUILD_TESTS AND NOT TARGET Catch2::Catch2)
  # Later conda-forge builds don't link with g++ 12.
  capgraph_find_package(Catch2 3.4 catch2=3.6.0)
  if(NOT Catch2_FOUND)
    FetchContent_Declare(Catch2 GIT_REPOSITORY https://github.com/catchorg/Catch2.git
                         GIT_TAG v3.6.0 GIT_SHALLOW ON SYSTEM)
    FetchContent_MakeAvailable(Catch2)
  endif()
endif()
