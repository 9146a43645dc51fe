#include "simulator/Entry.h"
